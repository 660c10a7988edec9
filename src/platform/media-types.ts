import { unescape as decodePercents } from 'node:querystring';
import { isAnyArrayBuffer, isUint8Array } from 'node:util/types';

/** What a model can be given a file as. One of the kind `other` is for tools alone. */
type FileKind = 'image' | 'pdf' | 'text' | 'other';

const signatures: Record<string, RegExp> = {
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
  'application/pdf': /^%PDF-/,
};

const textTypes =
  /^text\/|[/+](json|xml|yaml)$|^application\/(x-)?(ndjson|jsonl|yaml|toml|csv|sql|sh|javascript|typescript)$|^message\/rfc822$/;

const textExtensions = new Map([
  ...Object.entries({
    csv: 'text/csv',
    tsv: 'text/tab-separated-values',
    md: 'text/markdown',
    json: 'application/json',
  }),
  ...['txt', 'log', 'yaml', 'yml', 'xml', 'jsonl'].map((extension) => [extension, 'text/plain'] as const),
]);

/** Without parameters, and in lower case. */
export function essenceOf(mediaType: string): string {
  return mediaType.replace(/\s*;.*/s, '').toLowerCase();
}

export function kindOf(mediaType: string): FileKind {
  const essence = essenceOf(mediaType);
  if (essence === 'application/pdf') return 'pdf';
  if (Object.hasOwn(signatures, essence)) return 'image';
  return textTypes.test(essence) ? 'text' : 'other';
}

/** Browsers go by a file's name, and servers refuse an image whose stated type is another image's. */
export function trueTypeOf(stated: string, bytes: Buffer, name = ''): string {
  const essence = essenceOf(stated);
  if (kindOf(essence) === 'text') return stated;
  const start = bytes.toString('latin1', 0, 12);
  // Windows gives a text file the type of the program that opens it, or none.
  const isVague = /^application\/(vnd\.ms-excel|octet-stream)$/.test(essence) && !/^(\xd0\xcf|PK\W)/.test(start);
  const byName = textExtensions.get(
    /\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? (essence.endsWith('excel') ? 'csv' : ''),
  );
  if (isVague && byName) return byName + stated.slice(essence.length);
  const mayCorrect = /^image\/|^application\/(pdf|octet-stream)$/.test(essence);
  return (mayCorrect && Object.keys(signatures).find((type) => signatures[type]?.test(start))) || essence;
}

/** About what providers charge for an image at full detail, or for a page. They scale larger ones down. */
export const tokensPerImage = 1_500;

/** An estimate of the room that a file takes in a model's window. */
export function tokensOfFile(mediaType: string, bytes: Buffer): number {
  const kind = kindOf(mediaType);
  if (kind === 'text') return Math.ceil(bytes.length / 3);
  if (kind !== 'pdf') return kind === 'image' ? tokensPerImage : 0;
  // A PDF may keep its pages in compressed streams, where they can't be counted.
  const pages = bytes.toString('latin1').match(/\/Type\s{0,4}\/Page\b/g)?.length ?? Math.ceil(bytes.length / 50_000);
  return pages * tokensPerImage;
}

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
