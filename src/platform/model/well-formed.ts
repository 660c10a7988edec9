// A cut text may hold half a surrogate pair, and providers refuse a whole request for one.
import { isObject } from '../../core/json.js';

const replacement = '\uFFFD';
/** Whole pairs and escaped backslashes are matched too, so that they are passed over. */
const escapes = /\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)/gi;

/** A copy of a JSON value with the replacement character in place of each half pair. */
export function wellFormed<T>(value: T): T {
  if (typeof value === 'string') return value.replace(/\p{Surrogate}/gu, replacement) as T;
  if (Array.isArray(value)) return value.map(wellFormed) as T;
  return isObject(value) ? (Object.fromEntries(Object.entries(value).map(wellFormed)) as T) : value;
}

/** For JSON text that the provider will parse, where a half pair may stand as an escape. */
export function withWellFormedEscapes(json: string): string {
  return json.replace(escapes, (match, half) => (half ? replacement : match));
}
