import { setImmediate as nextTurn } from 'node:timers/promises';
import { YnuoError } from '../../core/errors.js';
import { isLarge } from '../json-parts.js';
import { replaceRanges } from './spans.js';

const maxDepth = 1_000;
const maxSplitDepth = 8;
/** Milliseconds. */
const turnTime = 50;

interface Mapper {
  name(text: string): string;
  value(value: string | number, field: string): string | number;
}

function apply(text: string, edits: Edit[], leastDepth = 0): string {
  if (edits.length === 0) return text;
  return replaceRanges(text, edits, ({ start, end, depth = leastDepth, write }) =>
    write(text.slice(start, end), depth),
  );
}

/** Headers and variables often come as { name, value }. */
function fieldOf(object: Record<string, unknown>, key: string): string {
  return key === 'value' && typeof object.name === 'string' ? object.name : key;
}

function mapObject(object: Record<string, unknown>, map: Mapper, depth: number): unknown {
  let changed = false;
  const entries = Object.keys(object).map((key) => {
    const entry = [map.name(key), mapValue(object[key], fieldOf(object, key), map, depth + 1)] as const;
    changed ||= entry[0] !== key || !Object.is(entry[1], object[key]);
    return entry;
  });
  return changed ? Object.fromEntries(entries) : object;
}

function mapValue(value: unknown, field: string, map: Mapper, depth: number): unknown {
  if (typeof value === 'string') return map.value(value, field);
  if (typeof value === 'number' && value >= 1e6 && longNumber.test(String(value))) return map.value(value, field);
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (depth > maxDepth) {
    throw new YnuoError('too_deep', `A value is nested over ${maxDepth} deep, or contains itself. Flatten it.`);
  }
  if (Array.isArray(value)) {
    const items = value.map((item) => mapValue(item, field, map, depth + 1));
    return items.some((item, index) => !Object.is(item, value[index])) ? items : value;
  }
  if (!('toJSON' in value) || typeof value.toJSON !== 'function') {
    return mapObject(value as Record<string, unknown>, map, depth);
  }
  const json: unknown = value.toJSON();
  const mapped = mapValue(json, field, map, depth + 1);
  return mapped === json ? value : mapped;
}

/** Edits every string and long number of a value, names of fields too. What does not change is shared, not copied. */
export function mapStrings<T>(value: T, editor: Editor, { masking = false } = {}): T {
  return mapValue(value, '', mapperFor(editor, masking), 0) as T;
}

/** As `mapStrings`. A large value takes seconds, so heartbeats and other tasks get turns between its members. */
export async function mapStringsInTurns<T>(
  value: T,
  editor: Editor,
  { masking = false, onTurn = (): void => {} } = {},
): Promise<T> {
  const map = mapperFor(editor, masking);
  let turnEndsAt = performance.now() + turnTime;

  async function mapMembers(container: Record<string, unknown>, field: string, depth: number): Promise<unknown> {
    const keys = Array.isArray(container) ? undefined : Object.keys(container);
    const members = Array.isArray(container) ? [...container] : Object.values(container);
    const names = keys?.map(map.name);
    let changed = names?.some((name, at) => name !== keys?.[at]);
    for (const [at, member] of members.entries()) {
      const inner = keys ? fieldOf(container, keys[at] as string) : field;
      members[at] = isSplit(member, depth + 1)
        ? await mapMembers(member, inner, depth + 1)
        : mapValue(member, inner, map, depth + 1);
      changed ||= !Object.is(members[at], member);
      if (performance.now() < turnEndsAt) continue;
      onTurn();
      await nextTurn();
      turnEndsAt = performance.now() + turnTime;
    }
    if (!changed) return container;
    return names ? Object.fromEntries(names.map((name, at) => [name, members[at]])) : members;
  }

  return (isSplit(value, 0) ? await mapMembers(value, '', 0) : mapValue(value, '', map, 0)) as T;
}

function isSplit(value: unknown, depth: number): value is Record<string, unknown> {
  return typeof value === 'object' && depth < maxSplitDepth && isLarge(value);
}

function mapperFor(editor: Editor, masking: boolean): Mapper {
  // Field names are cached, because a list of records repeats the same few.
  const names = new Map<string, string>();
  return {
    name(text) {
      if (!names.has(text)) names.set(text, apply(text, editor(text, {})));
      return names.get(text) as string;
    },
    value(original, field) {
      const text = String(original);
      const edits = editsOf(text, { field, isNumber: typeof original === 'number' }, editor);
      const edited = apply(text, edits);
      if (edited === text) return original;
      // Digits that a number would round stay text.
      if (edits[0]?.changesType && String(Number(edited)) === edited) return Number(edited);
      // Hiding a stray quote can turn a text into JSON, and it will then be restored as JSON.
      return masking && isJsonText(edited) && !isJsonText(text) ? apply(text, edits, 1) : edited;
    },
  };
}

// Finds what to change in the strings of a JSON text, so that the text stays valid and all else keeps its spelling.

/** Where a text stands. */
export interface Place {
  /** The name of the field that holds the text or its list. It is absent where the text is itself a field's name. */
  field?: string;
  /** The text is the digits of a number. */
  isNumber?: boolean;
  /** The text is a string of a JSON text. */
  inJsonText?: boolean;
}

export interface Edit {
  start: number;
  end: number;
  /** The edit covers a whole value, and turns a number into a string or a string into a number. */
  changesType?: boolean;
  /** How many JSON strings, one inside the other, hold the stretch. Default: 0. */
  depth?: number;
  /** The new text, given the stretch as it is spelled, with all its escapes. */
  write(source: string, depth: number): string;
}

/** The edits of one text, in order. */
export type Editor = (text: string, place: Place) => Edit[];

/** Smaller numbers are neither phone nor card numbers. */
const longNumber = /^\d{7,}$/;

export function escapeJson(text: string, depth: number): string {
  return depth === 0 ? text : escapeJson(JSON.stringify(text).slice(1, -1), depth - 1);
}

export function isJsonText(text: string): boolean {
  if (!/^\s*(?:\{\s*"|\[\s*["{[\d])/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function editsOf(text: string, place: Place, editor: Editor): Edit[] {
  return isJsonText(text) ? editsOfJson(text, editor) : editor(text, place);
}

function endOfString(json: string, start: number): number {
  let index = start + 1;
  while (json[index] !== '"') index += json[index] === '\\' ? 2 : 1;
  return index + 1;
}

/** Moves the edits of a string's content to where they are in the JSON text, in which the string opens at `start`. */
function placedInString(json: string, start: number, end: number, edits: Edit[]): Edit[] {
  let index = start + 1;
  let decoded = 0;
  const indexOf = (offset: number): number => {
    for (; decoded < offset; decoded += 1) index += json[index] !== '\\' ? 1 : json[index + 1] === 'u' ? 6 : 2;
    return index;
  };
  return edits.map(({ write, changesType, depth = 0, ...range }) =>
    changesType
      ? { start, end, write }
      : { start: indexOf(range.start), end: indexOf(range.end), depth: depth + 1, write },
  );
}

function editsOfJson(json: string, editor: Editor): Edit[] {
  const token = /["{}]|-?\d[\d.eE+-]*/g;
  const colon = /\s*:/y;
  const outer: { key: string; name?: string }[] = [];
  let object: (typeof outer)[number] = { key: '' };
  const edits: Edit[] = [];
  for (let match = token.exec(json); match; match = token.exec(json)) {
    const [first] = match;
    const start = match.index;
    // Headers and variables often come as { name, value }.
    const field = (object.key === 'value' && object.name) || object.key;
    if (first === '{') {
      outer.push(object);
      object = { key: '' };
    } else if (first === '}') {
      object = outer.pop() ?? object;
    } else if (first === '"') {
      const end = endOfString(json, start);
      token.lastIndex = end;
      colon.lastIndex = end;
      const spelled = json.slice(start + 1, end - 1);
      const text: string = spelled.includes('\\') ? JSON.parse(`"${spelled}"`) : spelled;
      const isName = colon.test(json);
      if (isName) object.key = text;
      else if (object.key === 'name') object.name = text;
      const inside = isName ? editor(text, { inJsonText: true }) : editsOf(text, { field, inJsonText: true }, editor);
      if (inside.length > 0) for (const edit of placedInString(json, start, end, inside)) edits.push(edit);
    } else if (longNumber.test(first)) {
      for (const { write } of editor(first, { field, isNumber: true, inJsonText: true })) {
        const quoted: Edit['write'] = (source, depth) => escapeJson(`"${write(source, depth)}"`, depth);
        edits.push({ start, end: token.lastIndex, write: quoted });
      }
    }
  }
  return edits;
}
