// A question names its images and PDFs by handle. Their bytes join it only on its way to the model.
import { megabytes } from '../core/attachments.js';
import { YnuoError } from '../core/errors.js';
import { ceilings } from '../core/limits.js';
import { tokensPerImage } from '../platform/media-types.js';
import { filesIn, type Message, replaceFiles, type ShownFile } from '../platform/model/messages.js';
import { fileRef } from '../platform/store/files.js';
import type { TaskContext } from './task-context.js';

const maxImages = 8;
const imageHandles = /\bimage-[\da-f]{12}\b/g;

export function imageHandle(sha256: string): string {
  return `image-${sha256.slice(0, 12)}`;
}

/** The first images that these results name and `tokens` has room for. A handle that was made up leads to no file. */
export function imagesIn(results: string[], tokens: number): ShownFile[] {
  const max = Math.min(maxImages, Math.floor(tokens / tokensPerImage));
  const ids = new Set(results.flatMap((text) => text.match(imageHandles) ?? []));
  return [...ids].slice(0, Math.max(0, max)).map((id) => ({ id, tokens: tokensPerImage, optional: true }));
}

export async function withFileContents(task: TaskContext, messages: Message[]): Promise<Message[]> {
  const files = filesIn(messages);
  if (files.length === 0) return messages;
  const contents = new Map<string, ShownFile['content']>();
  let room = ceilings.attachmentsBytes;
  // Those that must be shown come first, and then the latest.
  for (const { id, optional } of files.toReversed().sort((a, b) => Number(!b.optional) - Number(!a.optional))) {
    if (contents.has(id)) continue;
    const ref = task.attachments.find((attachment) => attachment.id === id)?.ref ?? fileRef(task.record.root, id);
    const content = await task.store.files.getBase64(ref);
    const size = content ? Buffer.byteLength(content.data, 'base64') : 0;
    if (size > room && !optional) {
      const message = `The task's images and PDFs have more than ${megabytes(ceilings.attachmentsBytes)} together, which is too much for one request to a model. Send fewer or smaller ones.`;
      throw new YnuoError('attachment_too_large', message);
    }
    if (size > room) continue;
    room -= size;
    contents.set(id, content);
  }
  return replaceFiles(messages, (file) => {
    const content = contents.get(file.id);
    return content && { ...file, content };
  });
}
