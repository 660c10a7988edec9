import { isObject } from './json.js';
import { ceilings } from './limits.js';
import { optional, shape, wholeNumber } from './predicates.js';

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

export const mediaTypeForms = 'a media type such as "image/png"';
export const attachmentRefsForms = `a list of up to ${ceilings.attachments} such as { mediaType, url, name }. Only Ynuo's client can upload bytes`;

export function isMediaType(value: unknown): boolean {
  return typeof value === 'string' && /^[\w.+-]{1,60}\/[\w.+-]{1,120}(\s*;[ -~]{0,100})?$/.test(value);
}

export function isAttachmentUrl(value: unknown): boolean {
  return typeof value === 'string' && value.length <= 4_000 && /^https?:\/\//i.test(value);
}

const refFields = {
  mediaType: isMediaType,
  name: optional((value) => typeof value === 'string' && value.length <= 1_000),
  url: optional(isAttachmentUrl),
  sha256: optional((value) => typeof value === 'string' && /^[\da-f]{64}$/.test(value)),
  size: optional((value) => wholeNumber(1)(value) && Number(value) <= ceilings.attachmentBytes),
};

function isRef(value: unknown): boolean {
  if (!isObject(value) || !shape(refFields)(value)) return false;
  if (Object.keys(value).some((key) => !Object.hasOwn(refFields, key) && value[key] !== undefined)) return false;
  return value.url === undefined ? value.sha256 !== undefined && value.size !== undefined : value.sha256 === undefined;
}

export function isAttachmentRefs(value: unknown): boolean {
  return Array.isArray(value) && value.length <= ceilings.attachments && value.every(isRef);
}

export function infoOf({ id, name, mediaType, size }: AttachmentInfo): AttachmentInfo {
  return { id, name, mediaType, size };
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 100_000) / 10} MB`;
}
