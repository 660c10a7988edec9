import * as is from './fields.js';
import { isObject } from './json.js';
import { ceilings } from './limits.js';

/** A file as a caller gives it: its content or its address, and not both. */
export interface AttachmentInput {
  /** Such as `image/png`. Only a `data:` URL may leave it out. */
  mediaType?: string;
  /** Bytes, base64, or a `data:` URL. */
  data?: Uint8Array | ArrayBuffer | string;
  /** An http or https address, which a worker fetches once, or a `data:` URL. */
  url?: string;
  name?: string;
}

/** What a history holds of a file: its address, or the hash of bytes that were uploaded for this very request. */
export type AttachmentRef = { mediaType: string; name?: string } & ({ url: string } | { sha256: string; size: number });

export interface AttachmentInfo {
  /** The handle by which models and plans name it, such as `file1`. */
  id: string;
  name: string;
  mediaType: string;
  /** In bytes. */
  size: number;
}

/** An attachment as a tool gets it. */
export interface Attachment extends AttachmentInfo {
  read(): Promise<Uint8Array>;
}

/** A piece's base64 is half of what a payload may hold, which leaves room for a codec. */
export const uploadPieceBytes = 750_000;

export const mediaTypeRule = is.rule(
  'a media type such as "image/png"',
  (value) => typeof value === 'string' && /^[\w.+-]{1,60}\/[\w.+-]{1,120}(\s*;[ -~]{0,100})?$/.test(value),
);

export const urlRule = is.rule(
  'an http, https or data: URL, of which the first two may have 4,000 characters',
  (value) => typeof value === 'string' && value.length <= 4_000 && /^https?:\/\//i.test(value),
);

const refFields: is.Fields = {
  mediaType: is.required(mediaTypeRule),
  name: is.rule('a short text', (value) => typeof value === 'string' && value.length <= 1_000),
  url: urlRule,
  sha256: is.rule('a hash', (value) => typeof value === 'string' && /^[\da-f]{64}$/.test(value)),
  size: is.rule('a size', (value) => is.wholeNumber(1).test(value) && Number(value) <= ceilings.attachmentBytes),
};

function isRef(value: unknown): boolean {
  if (!isObject(value) || is.fieldProblems(value, refFields).length > 0) return false;
  return value.url === undefined ? value.sha256 !== undefined && value.size !== undefined : value.sha256 === undefined;
}

export const attachmentRefs = is.rule(
  `a list of up to ${ceilings.attachments} such as { mediaType, url, name }. Only Ynuo's client can upload bytes`,
  (value) => Array.isArray(value) && value.length <= ceilings.attachments && value.every(isRef),
);

export function infoOf({ id, name, mediaType, size }: AttachmentInfo): AttachmentInfo {
  return { id, name, mediaType, size };
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 100_000) / 10} MB`;
}
