// Turns the references of a request or a message into files of the task. A second run fetches nothing again.
import { createHash } from 'node:crypto';
import { type AttachmentRef, infoOf, megabytes, uploadPieceBytes } from '../../core/attachments.js';
import type { ConversationActivities } from '../../core/contracts/conversation.js';
import { ToolError, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { quote } from '../../core/suggest.js';
import type { FileAccess } from '../../define/tools/tool.js';
import { addressOfSession, addressOfTask, digest } from '../../platform/digest.js';
import { bytesForms, kindOf, readBytes, tokensOfFile, trueTypeOf } from '../../platform/media-types.js';
import type { SessionTurn } from '../../platform/store/sessions/messages.js';
import type { Store } from '../../platform/store/store.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import { fileRef, type StoredAttachment, type StoredFile } from '../../platform/store/values/files.js';
import { imageHandle } from '../../runtime/models/prepare-messages.js';
import { decodeFile } from '../../runtime/prompts/attachments.js';
import { retryDuringOutage } from '../../runtime/retries.js';
import { attachmentsOf, type Runtime, type TaskContext } from '../../runtime/task-context.js';

interface Arrival {
  messageId?: string;
  untrusted?: boolean;
  /** Those that the task has already, whose handles the new ones follow. */
  known: StoredAttachment[];
}

/** The files count as abandoned until `keepAttachments`, since a task that fails to begin is never pruned. */
export async function receiveAttachments(
  task: TaskContext,
  refs: AttachmentRef[] = [],
  { messageId, untrusted, known }: Arrival,
): Promise<StoredAttachment[]> {
  const received: StoredAttachment[] = [];
  const last = Math.max(0, ...known.map(({ id }) => Number.parseInt(id.replace('file', ''), 10)));
  for (const given of refs) {
    const id = `file${last + received.length + 1}`;
    const name = clip(
      (await task.redactor.maskIncoming(given.name ?? nameInUrl(given) ?? id)).replace(/\s/g, ' '),
      255,
    );
    const key = digest(messageId ?? null, given.mediaType, 'url' in given ? given.url : given.sha256);
    const ref = fileRef(task.record.root, key);
    const { mediaType, bytes } = (await task.store.files.get(ref)) ?? (await storeFile(task, ref, given, messageId));
    checkUsable(task, name, mediaType);
    const origin = { untrusted: untrusted || 'url' in given || undefined };
    received.push({ id, name, mediaType, size: bytes.length, ref, tokens: tokensOfFile(mediaType, bytes), ...origin });
    if (received.reduce((sum, { size }) => sum + size, 0) > ceilings.attachmentsBytes) {
      const message = `The attachments have more than ${megabytes(ceilings.attachmentsBytes)} together. Send fewer.`;
      throw new YnuoError('attachment_too_large', message);
    }
  }
  for (const given of refs) if ('sha256' in given) await removeUpload(task.store, addressesOf(task, messageId), given);
  return received;
}

/** Call it once the task's record is in the store. */
export function keepAttachments({ store, record }: TaskContext, attachments: StoredAttachment[]): Promise<void> {
  const refs = attachments.map(({ ref }) => ref);
  return store.files.keep(record.root, refs);
}

function addressesOf({ record }: TaskContext, messageId: string | undefined): string[] {
  const { taskId, principal, session } = record;
  const own = addressOfTask(taskId, messageId);
  return session === undefined || messageId === undefined
    ? [own]
    : [addressOfSession(principal?.id, session, messageId), own];
}

async function storeFile(
  task: TaskContext,
  ref: string,
  given: AttachmentRef,
  messageId?: string,
): Promise<StoredFile> {
  const bytes =
    'url' in given
      ? await (await import('./fetch-attachment.js')).fetchAttachment(task, given.url, given.mediaType)
      : await joinUpload(task.store, addressesOf(task, messageId), given);
  if (!bytes) {
    const message =
      "An attachment was not uploaded for this request, or has waited for more than a day. Send it again with Ynuo's client.";
    throw new YnuoError('attachment_missing', message);
  }
  const name = given.name ?? nameInUrl(given);
  const file = { mediaType: trueTypeOf(given.mediaType, bytes, name), bytes };
  if (kindOf(file.mediaType) === 'text' && (await decodeFile(file)) === undefined) {
    const subject = name ? `The attachment ${quote(await task.redactor.maskIncoming(name))}` : 'An attachment';
    const cause = /charset=/i.test(file.mediaType)
      ? `is not in the encoding that ${quote(file.mediaType)} names`
      : 'is not UTF-8 text';
    const remedy = 'Save it as UTF-8, or name its encoding in the type, as in "text/csv; charset=shift_jis".';
    throw new YnuoError('unsupported_attachment', `${subject} ${cause}. ${remedy}`);
  }
  await task.store.files.put(ref, file, { principal: task.record.principal?.id });
  return file;
}

function nameInUrl(given: AttachmentRef): string | undefined {
  return ('url' in given && URL.canParse(given.url) && new URL(given.url).pathname.split('/').at(-1)) || undefined;
}

function checkUsable(task: TaskContext, name: string, mediaType: string): void {
  const { tools, definition } = task.agent;
  if (kindOf(mediaType) !== 'other' || tools.size > 0 || definition.team?.length) return;
  throw new YnuoError(
    'unsupported_attachment',
    `No model takes ${quote(name)}, which is ${mediaType}, and the agent has no tool that could read it. Send text, a PDF, or a PNG, JPEG, GIF or WebP image, or give the agent a tool for the type.`,
  );
}

type Piece = Parameters<ConversationActivities['uploadPiece']>[0];
type Upload = { sha256: string; size: number };

function pieceRef({ address, sha256, offset }: Omit<Piece, 'data'>): string {
  return digest('piece', address, sha256, offset);
}

function pieceRefs(address: string, { sha256, size }: Upload): string[] {
  const length = Math.ceil(size / uploadPieceBytes);
  return Array.from({ length }, (_, index) => pieceRef({ address, sha256, offset: index * uploadPieceBytes }));
}

export async function uploadPiece({ store }: Runtime, piece: Piece): Promise<void> {
  // So that abandoned uploads don't pile up where nobody prunes.
  if (piece.offset === 0) await store.files.removeAbandoned();
  await store.files.put(
    pieceRef(piece),
    { mediaType: '', bytes: Buffer.from(piece.data, 'base64') },
    { principal: piece.principal },
  );
}

/** The whole file, if all of it was uploaded to one of these addresses. */
async function joinUpload(store: Store, addresses: string[], upload: Upload): Promise<Buffer | undefined> {
  for (const address of addresses) {
    const pieces: Buffer[] = [];
    for (const ref of pieceRefs(address, upload)) {
      const piece = await store.files.get(ref);
      if (!piece) break;
      pieces.push(piece.bytes);
    }
    const bytes = Buffer.concat(pieces);
    if (bytes.length === upload.size && createHash('sha256').update(bytes).digest('hex') === upload.sha256)
      return bytes;
  }
  return undefined;
}

function removeUpload(store: Store, addresses: string[], upload: Upload): Promise<void> {
  return store.files.remove(addresses.flatMap((address) => pieceRefs(address, upload)));
}

// The attachments that a task has from other tasks.

const maxEarlier = 50;

/** The latest of the session. Their bytes stay with the tasks that took them. */
export function earlierAttachments(turns: SessionTurn[]): StoredAttachment[] {
  const all = turns.flatMap(({ attachments = [] }, place) =>
    attachments.map((attachment) => ({ ...attachment, turnsAgo: turns.length - place })),
  );
  // Tasks that ran side by side have given out the same handles.
  const uses = new Map<string, number>();
  return all.slice(-maxEarlier).map((attachment) => {
    const count = (uses.get(attachment.id) ?? 0) + 1;
    uses.set(attachment.id, count);
    return count === 1 ? attachment : { ...attachment, id: `${attachment.id}-${count}` };
  });
}

/** A rerun gets copies under the same handles, since its source may be pruned first. */
export async function copyAttachments({ store, record }: TaskContext, source: TaskRecord): Promise<StoredAttachment[]> {
  const copies: StoredAttachment[] = [];
  for (const attachment of attachmentsOf(source, await store.messages.ofTask(source.root))) {
    const file = attachment.turnsAgo ? undefined : await store.files.get(attachment.ref);
    const ref = file ? fileRef(record.root, attachment.ref) : attachment.ref;
    if (file) await store.files.put(ref, file, { principal: record.principal?.id });
    copies.push({ ...attachment, ref });
  }
  return copies;
}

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
