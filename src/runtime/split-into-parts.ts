import { asText, clip, isObject, type Json } from '../core/json.js';
import { tokensUpTo } from '../platform/model/shorten.js';

/** A value, and the words that say where it came from. */
export interface Labelled {
  label: string;
  value: Json;
}

const maxLabelChars = 300;
const maxDepth = 6;

export function lineOf({ label, value }: Labelled): string {
  return `${label}: ${asText(value)}`;
}

/** All of the values, in order, as texts of at most `tokens` tokens. Only a value too large for one part is divided. */
export function* splitIntoParts(values: Labelled[], tokens: number): Generator<string> {
  let lines: string[] = [];
  let used = 0;
  for (const { label, value } of values) {
    for (const [line, size] of piecesOf({ label: clip(label, maxLabelChars), value }, tokens, 0)) {
      if (used + size > tokens && lines.length > 0) {
        yield lines.join('\n');
        [lines, used] = [[], 0];
      }
      lines.push(line);
      used += size + 1;
    }
  }
  if (lines.length > 0) yield lines.join('\n');
}

type Piece = [line: string, tokens: number];

function* piecesOf({ label, value }: Labelled, tokens: number, depth: number): Generator<Piece> {
  const line = lineOf({ label, value });
  const size = tokensUpTo(line, tokens);
  if (size <= tokens) yield [line, size];
  else if (Array.isArray(value) && depth < maxDepth) yield* slicesOf(label, value, 0, tokens, depth);
  else if (isObject(value) && depth < maxDepth) {
    for (const [key, field] of Object.entries(value))
      yield* piecesOf({ label: `${label}.${clip(key, 40)}`, value: field }, tokens, depth + 1);
  } else yield* passagesOf(label, asText(value), tokens);
}

/** Small items go in runs, so that labels don't outweigh them. */
function* slicesOf(label: string, items: Json[], from: number, tokens: number, depth: number): Generator<Piece> {
  if (items.length === 1)
    return yield* piecesOf({ label: `${label}[${from}]`, value: items[0] ?? null }, tokens, depth + 1);
  const line = lineOf({ label: `${label}[${from} to ${from + items.length - 1}]`, value: items });
  const size = tokensUpTo(line, tokens / 4);
  if (size <= tokens / 4 || items.length === 0) return yield [line, size];
  const half = items.length >> 1;
  yield* slicesOf(label, items.slice(0, half), from, tokens, depth);
  yield* slicesOf(label, items.slice(half), from + half, tokens, depth);
}

/** A passage ends at a line's or a word's end where it can, so that no figure or ID is parted. */
function* passagesOf(label: string, text: string, tokens: number): Generator<Piece> {
  for (let at = 0; at < text.length; ) {
    for (let length = Math.ceil(tokens * 4); ; length = Math.floor(length * 0.8)) {
      let passage = text.slice(at, at + length);
      if (at + length < text.length) {
        const end = ['\n', ' '].map((gap) => passage.lastIndexOf(gap) + 1).find((gap) => gap > length / 2);
        passage = passage.slice(0, end).replace(/[\uD800-\uDBFF]$/, '');
      }
      const line = `${label}, from character ${at}: ${passage}`;
      const size = tokensUpTo(line, tokens);
      if (size > tokens && length > 100) continue;
      yield [line, size];
      at += passage.length;
      break;
    }
  }
}
