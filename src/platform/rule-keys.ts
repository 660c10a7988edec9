// The store knows a `once` key, and the `by` of a cap, only by a digest. Workers and operators' clients make the same.

import { isObject, type Json } from '../core/json.js';
import { describeValue } from '../core/suggest.js';
import { digest } from './digest.js';

/** Throws for a part that is missing. 7, '7' and [7] are one key, so that a change of type frees none. */
export function readKey(key: unknown): Json {
  const read = readPart(key);
  return Array.isArray(read) && read.length === 1 ? (read[0] as Json) : read;
}

function readPart(part: unknown): Json {
  if (typeof part === 'string' && part.trim() !== '') return part;
  if (Number.isFinite(part) || typeof part === 'boolean' || typeof part === 'bigint') return String(part);
  if (part instanceof Date) return part.toISOString();
  if (Array.isArray(part) && part.length > 0) return Array.from(part, readPart);
  const fields = isObject(part) && Object.getPrototypeOf(part) === Object.prototype ? Object.entries(part) : [];
  if (fields.length > 0) return Object.fromEntries(fields.map(([name, value]) => [name, readPart(value)]));
  throw new Error(
    `The key has ${describeValue(part)}. Each of its parts must be a number, or a text that is not empty.`,
  );
}

export function onceScope(tool: string, key: Json): string {
  return digest('once', tool, key);
}

export function capScope(name: string, by: Json = null): string {
  return digest('cap', name, by);
}
