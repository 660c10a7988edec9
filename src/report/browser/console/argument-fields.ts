// Which boxes edit a call's arguments, and what their texts make of them.
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { spellInvisible } from '../../format.js';

/** The part of JSON Schema that decides a box. The worker checks the rest. */
interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
  enum?: Json[];
  description?: string;
  default?: Json;
  items?: Schema;
  anyOf?: Schema[];
}

/** Looks through "or null". */
function readSchema(given: unknown): Schema {
  const schema = (given ?? {}) as Schema;
  const [only, ...others] = schema.anyOf?.filter(({ type }) => type !== 'null') ?? [];
  return others.length === 0 ? { ...only, ...schema } : schema;
}

interface ArgumentField {
  path: string[];
  kind: 'text' | 'number' | 'json';
  /** The text that stands for the present value. */
  initial: string;
  options?: string[];
  description?: string;
  isOptional: boolean;
  /** The paths of the optional objects that it stands in, the outermost first. */
  within: string[][];
}

/** A box for each value, also inside objects. Where there is no schema, the present values decide. */
export function listFields(
  args: JsonObject,
  given?: Json,
  parents: string[] = [],
  within: string[][] = [],
): ArgumentField[] {
  const { properties = {}, required = [] } = readSchema(given);
  return [...new Set([...Object.keys(args), ...Object.keys(properties)])].flatMap((name) => {
    const [path, schema, value] = [[...parents, name], own(properties, name) ?? {}, own(args, name)];
    const isOptional = own(properties, name) !== undefined && !required.includes(name);
    if (isObject(value) && Object.keys(value).length > 0)
      return listFields(value as JsonObject, schema as Json, path, isOptional ? [...within, path] : within);
    const kind = chooseKind(value, schema);
    const write = (one?: Json): string => (kind === 'text' ? `${one ?? ''}` : writeJson(one));
    const choices =
      schema.enum ?? (typeof value === 'boolean' || schema.type === 'boolean' ? [true, false] : undefined);
    const options = choices && [
      ...new Set([write(value), ...choices.map(write), ...(isOptional || within.length > 0 ? [''] : [])]),
    ];
    return [{ path, kind, initial: write(value), options, description: schema.description, isOptional, within }];
  });
}

function own<Value>(object: Record<string, Value>, name: string): Value | undefined {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

/** A value keeps its type, so an ID of digits stays a text. A box would hide or drop invisible characters. */
function chooseKind(value: Json | undefined, schema: Schema): ArgumentField['kind'] {
  if (typeof value === 'string' && spellInvisible(value) !== value) return 'json';
  const type = value === undefined ? schema.type : typeof value;
  if (type === 'string') return 'text';
  return type === 'number' || type === 'integer' ? 'number' : 'json';
}

/** `texts` has what was typed, by the index of its field. Any other value is passed on untouched. */
export function applyTexts(args: JsonObject, fields: ArgumentField[], texts: Record<number, string>): JsonObject {
  const isCleared = (object: string[]): boolean =>
    fields.every(({ within, initial }, index) => !within.includes(object) || (texts[index] ?? initial) === '');
  return fields.reduce((edited, { path, kind, initial, isOptional, within }, index) => {
    const text = texts[index] ?? initial;
    if (text === initial) return edited;
    const cleared = within.find(isCleared);
    if (cleared) return replaceAt(edited, cleared);
    const read = { text: () => (text === '' && isOptional ? undefined : text), number: readNumber, json: readJson }[
      kind
    ];
    return replaceAt(edited, path, read(text, `"${path.join('.')}"`));
  }, args);
}

function replaceAt(object: JsonObject, [name = '', ...rest]: string[], value?: Json): JsonObject {
  const inner = rest.length > 0 ? replaceAt(object[name] as JsonObject, rest, value) : value;
  if (inner !== undefined) return { ...object, [name]: inner };
  return Object.fromEntries(Object.entries(object).filter(([key]) => key !== name));
}

/** The tool would fill in a default unseen, so it is shown and sent. What was left out `before` too stays out. */
export function fillDefaults(value: Json, before: Json | undefined, given: unknown): Json {
  if (JSON.stringify(value) === JSON.stringify(before)) return value;
  const { properties = {}, items } = readSchema(given);
  if (Array.isArray(value))
    return value.map((item, index) => fillDefaults(item, Array.isArray(before) ? before[index] : undefined, items));
  if (!isObject(value)) return value;
  const filled = Object.entries(properties).flatMap(([name, schema]) => {
    const old = isObject(before) ? own(before as JsonObject, name) : undefined;
    const fallback = isObject(before) && old === undefined ? undefined : readSchema(schema).default;
    const inner = Object.hasOwn(value, name) ? (value as JsonObject)[name] : fallback;
    return inner === undefined ? [] : [[name, fillDefaults(inner, old, schema)]];
  });
  return { ...value, ...Object.fromEntries(filled) };
}

/** The paths of the values that an edit takes away. Not every default stands in the schema. */
export function listLeftOut(path: string, from?: Json, to?: Json): string[] {
  if (to === undefined) return from === undefined ? [] : [path];
  if (Array.isArray(from) && Array.isArray(to))
    return to.flatMap((item, index) => listLeftOut(`${path}.${index}`, from[index], item));
  if (!isObject(from) || !isObject(to)) return [];
  return Object.entries(from as JsonObject).flatMap(([name, old]) =>
    listLeftOut(`${path}.${name}`, old, own(to as JsonObject, name)),
  );
}

export interface Change {
  argument: string;
  from?: Json;
  to?: Json;
}

export function listChanges(before: JsonObject, after: JsonObject): Change[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])]
    .map((argument) => ({ argument, from: own(before, argument), to: own(after, argument) }))
    .filter(({ from, to }) => JSON.stringify(from) !== JSON.stringify(to));
}

// Reads what a person has typed. A value arrives as it was meant, or is refused.

function significantDigits(number: string): string {
  return number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
}

function checkExact(number: string): void {
  if (significantDigits(number) === significantDigits(`${Number(number)}`)) return;
  throw new Error(`The number ${number} has too many digits to be sent exactly. If it is an ID, put it in quotes.`);
}

/** An invisible character is written as its escape, which JSON reads back as that character. */
export function writeJson(value?: Json): string {
  return value === undefined ? '' : spellInvisible(JSON.stringify(value, null, 2));
}

/** Nothing for an empty box. */
export function readJson(text: string, what: string): Json | undefined {
  if (text.trim() === '') return undefined;
  let parsed: Json;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    throw new Error(`${what} must be JSON. ${(error as Error).message}`);
  }
  for (const number of text.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/-?\d[\d.e+-]*/gi) ?? []) checkExact(number);
  return parsed;
}

/** Refuses 1,500 and 1.500, which mean different amounts in different countries, and 007, which is an ID. */
export function readNumber(typed: string, what: string): number | undefined {
  const text = typed.trim();
  if (text === '') return undefined;
  if (/^-?\d+,(\d\d?|\d{4,})$/.test(text))
    throw new Error(`${what} must have a point before its decimals, as in ${text.replace(',', '.')}.`);
  if (!/^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) || /^-?[1-9]\d{0,2}\.\d\d0$/.test(text))
    throw new Error(
      `${what} must be a plain number, such as 1500 or 1.5, with a point for decimals and no separator of thousands.`,
    );
  checkExact(text);
  return Number(text);
}
