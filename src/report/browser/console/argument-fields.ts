// Which boxes edit a call's arguments, and what their texts make of them.
import { isObject, type Json, type JsonObject } from '../../../core/json.js';
import { spellInvisible } from '../../escape.js';
import { readJson, readNumber, writeJson } from './typed-values.js';

/** The part of JSON Schema that decides a box. The worker checks the rest. */
interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  required?: string[];
  enum?: Json[];
  description?: string;
}

export interface ArgumentField {
  path: string[];
  kind: 'text' | 'number' | 'json';
  /** The text that stands for the present value. */
  initial: string;
  options?: string[];
  description?: string;
  isOptional: boolean;
}

/** A box for each value, also inside objects. Where there is no schema, the present values decide. */
export function listFields(args: JsonObject, given?: Json, parents: string[] = []): ArgumentField[] {
  const { properties = {}, required = [] } = (given ?? {}) as Schema;
  return [...new Set([...Object.keys(args), ...Object.keys(properties)])].flatMap((name) => {
    const [path, schema, value] = [[...parents, name], own(properties, name) ?? {}, own(args, name)];
    if (isObject(value) && Object.keys(value).length > 0) return listFields(value as JsonObject, schema as Json, path);
    const isOptional = own(properties, name) !== undefined && !required.includes(name);
    const kind = chooseKind(value, schema);
    const write = (one?: Json): string => (kind === 'text' ? `${one ?? ''}` : writeJson(one));
    const choices =
      schema.enum ?? (typeof value === 'boolean' || schema.type === 'boolean' ? [true, false] : undefined);
    const options = choices && [...new Set([write(value), ...choices.map(write), ...(isOptional ? [''] : [])])];
    return [{ path, kind, initial: write(value), options, description: schema.description, isOptional }];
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
  return fields.reduce((edited, { path, kind, initial, isOptional }, index) => {
    const text = texts[index] ?? initial;
    if (text === initial) return edited;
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
