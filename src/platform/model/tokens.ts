import { createRequire } from 'node:module';
import { LRUCache } from 'lru-cache';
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

/** Stops counting once it is past `limit`. */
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
