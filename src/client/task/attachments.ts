// The client has no store, and a payload ends at 2 MiB, so bytes reach the store in pieces, through a worker.

import { createHash } from 'node:crypto';
import type { Client } from '@temporalio/client';
import {
  type AttachmentRef,
  isAttachmentUrl,
  isMediaType,
  mediaTypeForms,
  megabytes,
  uploadPieceBytes,
} from '../../core/attachments.js';
import { YnuoError } from '../../core/errors.js';
import { clip, isObject, withoutNulls } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { bytesForms, readBytes } from '../../platform/media-types.js';
import * as is from '../../platform/options.js';
import { inParallel } from '../temporal/in-parallel.js';
import { readViaWorker } from '../temporal/workers.js';

const piecesAtOnce = 4;

const inputSchema = is.options({ mediaType: is.mediaType, name: is.text, data: is.anything, url: is.text });

export interface CheckedAttachments {
  /** Absent where there are none. */
  refs?: AttachmentRef[];
  /** The bytes to upload, by their hash. */
  contents: Map<string, Buffer>;
}

/** Refuses what is malformed or too large, before anything is sent. */
export function checkAttachments(given: unknown): CheckedAttachments {
  const list = given ?? [];
  if (!Array.isArray(list)) throw invalid('"attachments" must be a list such as [{ mediaType, data, name }].');
  if (list.length > ceilings.attachments)
    throw tooLarge(`There are ${list.length} attachments, and the limit is ${ceilings.attachments}. Send fewer.`);
  const contents = new Map<string, Buffer>();
  const refs = list.map((item, index) => refOf(item, `Attachment ${index + 1}`, contents));
  const total = refs.reduce((sum, ref) => sum + ('size' in ref ? ref.size : 0), 0);
  if (total > ceilings.attachmentsBytes) {
    const limit = megabytes(ceilings.attachmentsBytes);
    throw tooLarge(`The attachments have ${megabytes(total)} together, and the limit is ${limit}. Send fewer.`);
  }
  return { refs: refs.length > 0 ? refs : undefined, contents };
}

function refOf(item: unknown, subject: string, contents: Map<string, Buffer>): AttachmentRef {
  if (!isObject(item)) throw invalid(`${subject} must be an object such as { mediaType, data, name }.`);
  const fields = withoutNulls(item);
  const [problem] = is.problemsOf(inputSchema, fields);
  if (problem) throw invalid(`${subject} ${problem}`);
  const { url, data, name, mediaType: stated } = fields as Record<string, string | undefined>;
  if ((url === undefined) === (data === undefined)) throw invalid(`${subject} needs "data" or "url", and not both.`);
  const describe = (mediaType = ''): { mediaType: string; name?: string } => {
    if (isMediaType(mediaType)) return { mediaType, ...(name && { name: clip(name, 255) }) };
    throw invalid(`${subject} lacks "mediaType", which must be ${mediaTypeForms}.`);
  };
  if (url !== undefined && !/^data:/i.test(url)) {
    if (!isAttachmentUrl(url))
      throw invalid(
        `${subject} has a "url" that is not an http, https or data: URL, of which the first two may have 4,000 characters.`,
      );
    return { ...describe(stated), url };
  }
  const { bytes, mediaType } = readBytes(url ?? data) ?? {};
  if (!bytes) throw invalid(`${subject} must hold ${bytesForms}. For a plain text, pass Buffer.from(text).`);
  if (bytes.length === 0) throw invalid(`${subject} is empty. Leave it out.`);
  if (bytes.length > ceilings.attachmentBytes) {
    const limit = megabytes(ceilings.attachmentBytes);
    throw tooLarge(`${subject} has ${megabytes(bytes.length)}, and the limit is ${limit}. Send a smaller file.`);
  }
  const sha256 = createHash('sha256').update(bytes).digest('hex');
  contents.set(sha256, bytes);
  return { ...describe(stated ?? mediaType), sha256, size: bytes.length };
}

export async function upload(
  client: Client,
  taskQueue: string,
  recipient: { address: string; principal?: string },
  { contents }: CheckedAttachments,
): Promise<void> {
  function* allPieces() {
    for (const [sha256, bytes] of contents) {
      for (let offset = 0; offset < bytes.length; offset += uploadPieceBytes)
        yield { ...recipient, sha256, offset, data: bytes.toString('base64', offset, offset + uploadPieceBytes) };
    }
  }
  await inParallel(allPieces(), piecesAtOnce, (piece) => readViaWorker(client, taskQueue, 'uploadPiece', piece));
}

function invalid(message: string): YnuoError {
  return new YnuoError('invalid_attachment', message);
}

function tooLarge(message: string): YnuoError {
  return new YnuoError('attachment_too_large', message);
}
