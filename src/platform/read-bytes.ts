import { unescape as decodePercents } from 'node:querystring';
import { isAnyArrayBuffer, isUint8Array } from 'node:util/types';

export const bytesForms = 'bytes, base64 or a data: URL';

/** Bytes from any of the forms that callers have them in. Returns nothing for another value. */
export function readBytes(data: unknown): { bytes: Buffer; mediaType?: string } | undefined {
  if (isUint8Array(data)) return { bytes: Buffer.from(data.buffer, data.byteOffset, data.byteLength) };
  if (isAnyArrayBuffer(data)) return { bytes: Buffer.from(data) };
  if (typeof data !== 'string') return undefined;
  const [header, mediaType, base64] = /^data:([^,]{0,300}?)(;base64)?,/i.exec(data) ?? [];
  const body = data.slice(header?.length ?? 0);
  const bytes = header && !base64 ? fromPercents(body) : fromBase64(body.includes('%') ? decodePercents(body) : body);
  return bytes && { bytes, mediaType: header && (mediaType?.includes('/') ? mediaType : `text/plain${mediaType}`) };
}

/** Node skips what is no base64, and would turn a plain text into other bytes without a word. */
function fromBase64(text: string): Buffer | undefined {
  const digits = text.replace(/[\r\n]/g, '').replace(/={1,2}$/, '');
  return /[^\w+/-]/.test(digits) || digits.length % 4 === 1 ? undefined : Buffer.from(digits, 'base64');
}

function fromPercents(text: string): Buffer {
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  const latin1 = Buffer.from(text).toString('latin1');
  return Buffer.from(latin1.replace(/%([\da-f]{2})/gi, byteOf), 'latin1');
}
