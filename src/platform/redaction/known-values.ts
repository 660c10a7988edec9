import { certain, minSecretLength as headLength, type Mark, type Span, stricter } from './spans.js';

const base = 0x01000193;
/** A secret of this length is masked even inside a longer word. */
const minEmbeddedLength = 12;

/** Entry i is the hash of the first i characters, from which the hash of any stretch follows at once. */
function runningHashes(text: string): Int32Array {
  const hashes = new Int32Array(text.length + 1);
  for (let i = 0, hash = 0; i < text.length; i += 1) {
    hash = (Math.imul(hash, base) + text.charCodeAt(i)) | 0;
    hashes[i + 1] = hash;
  }
  return hashes;
}

function power(length: number): number {
  let result = 1;
  for (let i = 0; i < length; i += 1) result = Math.imul(result, base);
  return result;
}

const headPower = power(headLength);

function hashBetween(hashes: Int32Array, start: number, end: number, lengthPower: number): number {
  return ((hashes[end] as number) - Math.imul(hashes[start] as number, lengthPower)) >> 2;
}

function standsAlone(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 3), start);
  return (!/[A-Za-z\d]$/.test(before) || /\\[nrt]$|%[\dA-F]{2}/.test(before)) && !/[A-Za-z\d]/.test(text.charAt(end));
}

/** A value by itself, and the characters that it alone decides at each of its three places in a longer text. */
function inBase64(value: string): string[] {
  const bytes = Buffer.from(value);
  const inner = [0, 1, 2].map((before) =>
    Buffer.concat([Buffer.alloc(before), bytes])
      .toString('base64')
      .slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3)),
  );
  return [bytes.toString('base64'), ...inner];
}

/** Finds any of many exact values in one pass over a text (Rabin-Karp). */
export class KnownValues {
  private readonly marks = new Map<string, Mark>();
  private readonly hashes = new Set<number>();
  /** By the hash of a value's first characters: the lengths of such values, each with its power of the base. */
  private readonly heads = new Map<number, Map<number, number>>();

  /** Which characters a value starts with, by their low byte: most places are ruled out without a look-up. */
  private readonly starts = new Uint8Array(256);

  constructor(secrets: string[] = []) {
    for (const secret of secrets) for (const form of [secret, ...inBase64(secret)]) this.add(form, certain);
  }

  /** Also registers the value's JSON-escaped and URL-encoded forms. */
  add(value: string, mark: Mark): void {
    if (value.length < headLength) return;
    const inAddress = encodeURIComponent(Buffer.from(value).toString());
    for (const form of new Set([value, JSON.stringify(value).slice(1, -1), inAddress])) {
      const hashes = runningHashes(form);
      const head = hashBetween(hashes, 0, headLength, headPower);
      const lengthPower = power(form.length);
      this.heads.set(head, (this.heads.get(head) ?? new Map()).set(form.length, lengthPower));
      this.hashes.add(hashBetween(hashes, 0, form.length, lengthPower));
      this.marks.set(form, { ...mark, class: stricter(mark.class, this.marks.get(form)?.class ?? mark.class) });
      this.starts[form.charCodeAt(0) & 255] = 1;
    }
  }

  find(text: string): Span[] {
    const spans: Span[] = [];
    if (this.marks.size === 0 || text.length < headLength) return spans;
    let hashes: Int32Array | undefined;
    for (let start = 0; start + headLength <= text.length; start += 1) {
      if (!this.starts[text.charCodeAt(start) & 255]) continue;
      hashes ??= runningHashes(text);
      const lengths = this.heads.get(hashBetween(hashes, start, start + headLength, headPower));
      const span = lengths && this.longestAt(text, hashes, start, lengths);
      if (!span) continue;
      spans.push(span);
      start = span.end - 1;
    }
    return spans;
  }

  private longestAt(text: string, hashes: Int32Array, start: number, lengths: Map<number, number>): Span | undefined {
    let longest: Span | undefined;
    for (const [length, lengthPower] of lengths) {
      const end = start + length;
      if (end > text.length || end < (longest?.end ?? 0)) continue;
      if (!this.hashes.has(hashBetween(hashes, start, end, lengthPower))) continue;
      const mark = this.marks.get(text.slice(start, end));
      if (mark && ((mark.kind === 'SECRET' && length >= minEmbeddedLength) || standsAlone(text, start, end))) {
        longest = { ...mark, start, end };
      }
    }
    return longest;
  }
}
