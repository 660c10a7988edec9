import { createHash } from 'node:crypto';
import { infoOf, megabytes } from '../../core/attachments.js';
import { ToolError, YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';
import type { FileAccess } from '../../define/tools/tool.js';
import { bytesForms, kindOf, readBytes, trueTypeOf } from '../../platform/media-types.js';
import { fileRef } from '../../platform/store/files.js';
import { imageHandle } from '../../runtime/shown-files.js';
import { retryDuringOutage } from '../../runtime/store-outage.js';
import type { TaskContext } from '../../runtime/task-context.js';

/** The part of a tool's context that concerns files. */
export function fileAccess(task: TaskContext, signal: AbortSignal): FileAccess {
  const { files } = task.store;
  const { root } = task.record;
  return {
    attachments: task.attachments.map((attachment) => ({
      ...infoOf(attachment),
      async read() {
        const file = await retryDuringOutage(task.store, signal, () => files.get(attachment.ref));
        if (file) return file.bytes;
        const message = `${attachment.id} was pruned with the task that took it. Ask the user to send it again.`;
        throw new ToolError(message, { retryable: false });
      },
    })),
    async saveImage(image) {
      const { bytes, mediaType: inUrl } = readBytes(image?.data) ?? {};
      if (!bytes?.length) throw new YnuoError('invalid_attachment', `saveImage takes { data } as ${bytesForms}.`);
      const mediaType = trueTypeOf(image.mediaType ?? inUrl ?? 'application/octet-stream', bytes);
      if (kindOf(mediaType) !== 'image' || bytes.length > ceilings.attachmentBytes) {
        const message = `saveImage takes a PNG, JPEG, GIF or WebP image of up to ${megabytes(ceilings.attachmentBytes)}, not ${megabytes(bytes.length)} of ${mediaType}.`;
        throw new YnuoError('invalid_attachment', message);
      }
      const id = imageHandle(createHash('sha256').update(bytes).digest('hex'));
      await retryDuringOutage(task.store, signal, () => files.put(fileRef(root, id), { mediaType, bytes }, { root }));
      return { type: 'image', id, mediaType, size: bytes.length };
    },
  };
}
