// The JSON text of a large value takes as much memory as the value, and each step that handles it would copy it again.
import { ceilings } from '../core/limits.js';

const partChars = 250_000;

type Container = unknown[] | Record<string, unknown>;

function isContainer(value: unknown): value is Container {
  if (typeof value !== 'object' || value === null || typeof (value as Date).toJSON === 'function') return false;
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
}

/** A rough length of the value's JSON. It stops counting past `limit`, and at a depth that only a circle may reach. */
function estimate(value: unknown, limit: number = partChars, depth = 0): number {
  if (typeof value === 'string') return value.length + 3;
  if (!isContainer(value) || depth > ceilings.resultNesting) return 8;
  let length = 2;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && length <= limit; at += 1)
      length += estimate(value[at], limit - length, depth + 1);
  } else {
    for (const key in value) {
      length += key.length + 3 + estimate(value[key], limit - length, depth + 1);
      if (length > limit) break;
    }
  }
  return length;
}

export function isLarge(value: unknown, chars: number = partChars): boolean {
  return estimate(value, chars) > chars;
}

/** What `JSON.stringify` gives, in parts that are each made when asked for. None ends inside a surrogate pair. */
export function* jsonParts(value: unknown): Generator<string> {
  if (!isLarge(value)) yield JSON.stringify(value) ?? 'null';
  else if (typeof value === 'string') yield* partsOfText(value);
  else yield* partsOfContainer(value as Container);
}

export function jsonBytes(value: unknown): number {
  let bytes = 0;
  for (const part of jsonParts(value)) bytes += Buffer.byteLength(part);
  return bytes;
}

function* partsOfText(text: string): Generator<string> {
  yield '"';
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + partChars;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
    yield JSON.stringify(text.slice(start, end)).slice(1, -1);
  }
  yield '"';
}

/** Small members are written many at a time, and a large one is split in its turn. */
function* partsOfContainer(container: Container): Generator<string> {
  const keys = Array.isArray(container) ? undefined : Object.keys(container);
  const members = Array.isArray(container) ? container : Object.values(container);
  const write = (start: number, end: number): string => {
    const some = members.slice(start, end);
    return JSON.stringify(keys ? Object.fromEntries(some.map((member, at) => [keys[start + at], member])) : some);
  };
  yield keys ? '{' : '[';
  let comma = '';
  for (let start = 0, end = 0; start < members.length; start = end) {
    for (let room = partChars; end < members.length; end += 1) {
      room -= estimate(members[end], room);
      if (room < 0) break;
    }
    if (end > start) {
      const text = write(start, end).slice(1, -1);
      // Fields that are undefined leave nothing.
      if (text === '') continue;
      yield comma + text;
    } else {
      yield keys ? `${comma}${JSON.stringify(keys[start])}:` : comma;
      yield* jsonParts(members[start]);
      end += 1;
    }
    comma = ',';
  }
  yield keys ? '}' : ']';
}
