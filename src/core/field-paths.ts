import { isObject, type Json } from './json.js';

/** Field names and list indexes, from the outside in. */
export type FieldPath = string[];

/** Gives the real value behind a masked one. Rules decide by it, and what they yield or report stays masked. */
export type Reveal = <T extends Json>(value: T) => T;

export const asItIs: Reveal = (value) => value;

const word = String.raw`[\p{L}\p{M}\p{N}_$@-]+`;
const name = `${word}(?: +${word})*`;
const quoted = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
const segment = String.raw`\.${name}|\[ *(?:\d+|${quoted}) *\]`;

/** The source of a pattern, for the `u` flag, that matches a path such as `.rows[0]["price (net)"]`. */
export const pathPattern = `(?:${segment}){0,64}`;

const segments = new RegExp(segment, 'gu');
const plainName = new RegExp(`^${name}$`, 'u');

/** Reads text that matches `pathPattern`. */
export function parsePath(text: string): FieldPath {
  return (text.match(segments) ?? []).map((part) => {
    if (part.startsWith('.')) return part.slice(1);
    const inside = part.slice(1, -1).trim();
    if (inside.startsWith('"')) return inside.slice(1, -1).replace(/\\(.)/gu, '$1');
    return inside.startsWith("'") ? inside.slice(1, -1) : inside;
  });
}

/** A path as a plan would spell it, such as `rows[0].price`. */
export function formatPath(path: FieldPath): string {
  const parts = path.map((key) => {
    if (isIndex(key)) return `[${key}]`;
    return plainName.test(key) ? `.${key}` : `["${key.replace(/["\\]/g, '\\$&')}"]`;
  });
  return parts.join('').replace(/^\./, '');
}

export function isIndex(key: string): boolean {
  return /^\d+$/.test(key);
}

/** An own field, an item, or the `length` of a list or text. Every field of null is null. */
export function fieldOf(value: Json | undefined, key: string, reveal: Reveal = asItIs): Json | undefined {
  if (value === null) return null;
  if (isObject(value)) {
    if (Object.hasOwn(value, key)) return value[key];
    const wanted = String(reveal(key));
    const masked = Object.keys(value).find((own) => String(reveal(own)) === wanted);
    return masked === undefined ? undefined : value[masked];
  }
  if (Array.isArray(value) && isIndex(key)) return value[Number(key)];
  if (key !== 'length') return undefined;
  const real = typeof value === 'string' ? reveal(value) : value;
  return Array.isArray(real) || typeof real === 'string' ? real.length : undefined;
}

export function valueAt(value: Json | undefined, path: FieldPath, reveal?: Reveal): Json | undefined {
  return path.reduce<Json | undefined>((outer, key) => fieldOf(outer, key, reveal), value);
}
