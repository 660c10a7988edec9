import type { z } from 'zod';
import { formatPath } from '../../core/field-paths.js';
import { clip, isObject, type Json, toJson } from '../../core/json.js';
import { applyDecodings } from './decode.js';
import type { Issue } from './issue.js';
import { jsonSchemaIssues } from './json-schema.js';
import { allowsNull, fieldShape, isOptional, type Shape, shapeOf } from './schema-shape.js';
import { parseWithZod, zodToJsonSchema } from './zod-schema.js';

export type { Issue };

export interface ParseOptions {
  /**
   * What is read from text where the schema would refuse the text. Default: `all`.
   * - `all`: also JSON text for a list, an object, a number or a boolean.
   * - `stored`: only a Date and a BigInt, which JSON carries as text.
   * - `none`: nothing, for a value that comes straight from code.
   */
  decode?: 'all' | 'stored' | 'none';
}

/** Decoded text may hold further text to decode. */
const maxDecodingRounds = 6;
const maxProblemsShown = 20;
const converted = { input: new WeakMap<Schema, JsonSchema>(), output: new WeakMap<Schema, JsonSchema>() };

/** `value` is decoded and, with a zod schema, what it parsed. A JSON Schema that cannot be compiled throws 'bad_schema'. */
export async function validate(
  schema: Schema,
  value: unknown,
  options?: ParseOptions,
): Promise<{ ok: true; value: unknown } | { ok: false; problems: string[] }> {
  const parsed = await parse(schema, value, options);
  return parsed.issues.length === 0
    ? { ok: true, value: parsed.value }
    : { ok: false, problems: describeIssues(parsed.issues) };
}

/** `decoded` is the given value as the schema last saw it, before any default or transform. */
export async function parse(
  schema: Schema,
  value: unknown,
  { decode = 'all' }: ParseOptions = {},
): Promise<{ value?: unknown; decoded: unknown; issues: Issue[] }> {
  let decoded = value;
  for (let round = 0; ; round += 1) {
    const parsed = isZod(schema)
      ? await parseWithZod(schema, decoded)
      : { value: decoded, issues: await jsonSchemaIssues(schema, decoded) };
    const decodings = parsed.issues
      .flatMap((issue) => issue.decodings ?? [])
      .filter(({ lenient }) => decode === 'all' || (decode === 'stored' && !lenient));
    const next = applyDecodings(decoded, decodings);
    if (Object.is(next, decoded) || round === maxDecodingRounds) return { ...parsed, decoded };
    decoded = next;
  }
}

/** The value with its JSON text decoded as `parse` does, and otherwise as it was stated. */
export async function decodeJson(schema: Schema, value: Json): Promise<Json> {
  const { decoded } = await parse(schema, value);
  return decoded === value ? value : toJson(decoded);
}

export function describeIssues(issues: Issue[]): string[] {
  const lines = issues
    .slice(0, maxProblemsShown)
    .map(({ path, message }) => (path.length > 0 ? `${clip(formatPath(path), 200)}: ` : '') + clip(message, 500));
  const rest = issues.length - maxProblemsShown;
  return [...new Set(lines), ...(rest > 0 ? [`and ${rest} more`] : [])];
}

/** What JSON Schema cannot express becomes "anything". */
export function toJsonSchema(schema: Schema, io: 'input' | 'output'): JsonSchema {
  if (!isZod(schema)) return schema;
  const json = converted[io].get(schema) ?? zodToJsonSchema(schema, io);
  converted[io].set(schema, json);
  return json;
}

/** Strict structured output sends null for a field that it leaves out. */
export function dropOptionalNulls(schema: Schema, value: Json): Json {
  return dropNulls(shapeOf(toJsonSchema(schema, 'input')), value);
}

function dropNulls(shape: Shape | undefined, value: Json): Json {
  if (!shape || typeof value !== 'object' || value === null) return value;
  if (!isObject(value)) return value.map((item, index) => dropNulls(fieldShape(shape, String(index)), item));
  const kept = Object.entries(value).flatMap(([key, inner]) => {
    const field = fieldShape(shape, key);
    const absent = inner === null && field && !allowsNull(field) && isOptional(shape, key);
    return absent ? [] : [[key, dropNulls(field, inner)]];
  });
  return Object.fromEntries(kept);
}

/** By its method, because a user's schemas may come from another copy of zod. */
function isZod(schema: Schema): schema is z.ZodType {
  return typeof schema.safeParseAsync === 'function';
}

export type JsonSchema = { readonly [keyword: string]: unknown };

export type Schema = z.ZodType | JsonSchema;
