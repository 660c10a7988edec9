// Counts tokens, and cuts texts and values to a number of them.
import { createRequire } from 'node:module';
import { LRUCache } from 'lru-cache';
import { asText, clip, isObject, type Json } from '../../core/json.js';
import { digestText } from '../digest.js';

type Encoding = typeof import('gpt-tokenizer/encoding/cl100k_base');

let encoding: Encoding | undefined;
const specialTokensAsText = { disallowedSpecial: new Set<string>() };

/** An estimate that errs a little high: every model has a tokenizer of its own. */
export function countTokens(text: string): number {
  // The tables are slow to load, and a plan of tool steps never needs them.
  encoding ??= createRequire(import.meta.url)('gpt-tokenizer/encoding/cl100k_base') as Encoding;
  let count = 0;
  // In slices, because the merging of an unbroken run takes quadratic time.
  for (const [slice] of text.matchAll(/.{1,400}/gsu)) count += encoding.countTokens(slice, specialTokensAsText);
  return count;
}

// Text is counted in pieces, so that counting can stop early and a turn pays only for text that is new.
const pieceChars = 1_000;
const counted = new LRUCache<string, number>({ max: 50_000 });

function pieceTokens(piece: string): number {
  const key = digestText(piece);
  const tokens = counted.get(key) ?? countTokens(piece);
  counted.set(key, tokens);
  return tokens;
}

/** What every prompt is fitted by. It stops counting once it is past `limit`. */
export function tokensOf(text: string, limit: number = Number.POSITIVE_INFINITY): number {
  let tokens = 0;
  for (let at = 0; at < text.length && tokens <= limit; at += pieceChars) {
    tokens += pieceTokens(text.slice(at, at + pieceChars));
  }
  return tokens;
}

/** The start of the text that fits into `limit` tokens. */
export function headOf(text: string, limit: number): string {
  let left = limit;
  for (let at = 0; at < text.length; at += pieceChars) {
    let piece = text.slice(at, at + pieceChars);
    const tokens = pieceTokens(piece);
    if (tokens > left) {
      while (piece && countTokens(piece) > left) piece = piece.slice(0, Math.floor(piece.length * 0.8));
      return text.slice(0, at + piece.length).replace(/[\uD800-\uDBFF]$/, '');
    }
    left -= tokens;
  }
  return text;
}

/** Marks every cut, so that a model knows that there is more, and a copied cut can be recognised. */
export const cutMark = 'left out …]';

const maxDepth = 8;
const charactersPerEntry = 40;

/** The most tokens that any one text may take, so that small ones stay whole and all fit into `room`. */
export function shareOut(sizes: number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - index));
    if (size > share) return share;
    left -= size;
  }
  return room;
}

/** A value as text of at most `tokens` tokens. Long texts and lists are cut, and the shape stays. */
export function shortenToTokens(value: Json, tokens: number): string {
  const whole = asText(value);
  if (tokensOf(whole, tokens) <= tokens) return whole;
  return (
    largestThatFits((detail) => asText(shrink(value, detail, 0)), tokens, whole.length) ??
    largestThatFits((detail) => cutText(whole, detail), tokens, whole.length) ??
    ''
  );
}

/** Finds the most detailed text that fits. It searches upward, so the cost depends on the budget, not on the value. */
function largestThatFits(render: (detail: number) => string, tokens: number, length: number): string | undefined {
  let best: string | undefined;
  let low = 0;
  let high = length * charactersPerEntry;
  let overshot = false;
  while (high - low > Math.max(16, low / 16)) {
    const detail: number = overshot ? Math.floor((low + high) / 2) : Math.min(high, Math.max(16, low * 2));
    const text = render(detail);
    if (tokensOf(text, tokens) <= tokens) [best, low] = [text, detail];
    else [high, overshot] = [detail, true];
  }
  return best;
}

function shrink(value: Json, detail: number, level: number): Json {
  if (typeof value === 'string') return cutText(value, detail);
  if (typeof value !== 'object' || value === null) return value;
  if (level >= maxDepth) return `[… ${cutMark}`;
  const items = Math.ceil(detail / charactersPerEntry);
  if (!isObject(value)) {
    const kept = value.slice(0, items).map((item) => shrink(item, detail, level + 1));
    return value.length > items ? [...kept, `[… ${value.length - items} more items ${cutMark}`] : kept;
  }
  // An object's fields are less alike than a list's items, so more of them are kept.
  const keys = Object.keys(value);
  const kept = keys.slice(0, items + 12).map((key) => [clip(key, 200), shrink(value[key] ?? null, detail, level + 1)]);
  if (keys.length > kept.length) kept.push(['…', `[… ${keys.length - kept.length} more fields ${cutMark}`]);
  return Object.fromEntries(kept);
}

function cutText(text: string, length: number): string {
  if (text.length <= length + charactersPerEntry) return text;
  const tail = Math.ceil(length / 4);
  const start = text.slice(0, length - tail).replace(/[\uD800-\uDBFF]$/, '');
  const end = text.slice(-tail).replace(/^[\uDC00-\uDFFF]/, '');
  return `${start}[… ${text.length - start.length - end.length} characters ${cutMark}${end}`;
}
