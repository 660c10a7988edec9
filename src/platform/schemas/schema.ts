import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import { formatPath } from '../../core/field-paths.js';
import { clip, isObject, type Json, toJson } from '../../core/json.js';
import { applyDecodings, type Issue, type Limit, tooSlow, withinTimeLimit } from './issue.js';
import { jsonSchemaIssues, translateOpenApi } from './json-schema.js';
import { allowsNull, fieldShape, isOptional, type Shape, shapeOf } from './schema-shape.js';
import { isStandardSchema, parseWithStandard, type StandardSchema, standardToJsonSchema } from './standard-schema.js';
import { parseWithZod, zodToJsonSchema } from './zod-schema.js';

export type { Issue };

interface ParseOptions {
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

/** `value` is decoded and, with a library's schema, what it parsed. A JSON Schema that cannot be compiled throws 'bad_schema'. */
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
    const parsed = await parseOnce(schema, decoded);
    const decodings = parsed.issues
      .flatMap((issue) => issue.decodings ?? [])
      .filter(({ lenient }) => decode === 'all' || (decode === 'stored' && !lenient));
    const next = applyDecodings(decoded, decodings);
    if (Object.is(next, decoded) || round === maxDecodingRounds) return { ...parsed, decoded };
    decoded = next;
  }
}

async function parseOnce(schema: Schema, value: unknown): Promise<{ value?: unknown; issues: Issue[] }> {
  if (isZod(schema)) return parseWithZod(schema, value, limitFor(schema, value));
  if (isStandard(schema))
    return parseWithStandard(schema, toJsonSchema(schema, 'input'), value, limitFor(schema, value));
  return { value, issues: await jsonSchemaIssues(schema, value) };
}

const slowSchemas = new WeakMap<Schema, boolean>();

/** A library checks patterns before it first waits, so a limit on that first stretch is enough. */
function limitFor(schema: Schema, value: unknown): Limit {
  if (!slowSchemas.has(schema))
    slowSchemas.set(schema, JSON.stringify(toJsonSchema(schema, 'input')).includes('"pattern":'));
  return (work) => {
    const result = slowSchemas.get(schema) ? withinTimeLimit(work, value) : work();
    if (result === undefined) throw new Error(tooSlow.message);
    return result;
  };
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
  if (!isZod(schema) && !isStandard(schema)) return translateOpenApi(schema);
  const json = converted[io].get(schema) ?? convert(schema, io);
  if (!pendingOf(schema)) converted[io].set(schema, json);
  return json;
}

function convert(schema: z.ZodType | StandardSchema, io: 'input' | 'output'): JsonSchema {
  const describe = (): JsonSchema => (isZod(schema) ? zodToJsonSchema(schema, io) : standardToJsonSchema(schema, io));
  try {
    const json = describe();
    dropGeneratedDefaults(json, describe());
    return translateOpenApi(json);
  } catch {
    // The schema itself still validates every value; it only cannot be described.
    return {};
  }
}

/** What to wait for before the schema can be described, if anything. */
export function pendingOf(schema: Schema | undefined): Promise<void> | undefined {
  return schema && isStandard(schema) && !isZod(schema) ? (schema as LateSchema).pending : undefined;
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

function isStandard(schema: Schema): schema is StandardSchema {
  return isStandardSchema(schema);
}

export type JsonSchema = { readonly [keyword: string]: unknown };

/** A schema whose JSON Schema is still being made while `pending` is set. */
export type LateSchema = StandardSchema & {
  readonly pending?: Promise<void>;
  /** The zod 3 schema that it stands for. */
  readonly original?: object;
};

// biome-ignore lint/suspicious/noExplicitAny: every object fits this, and code that reads a keyword of a `Schema` still compiles.
type AnyKeys = { readonly [key: string]: any };

export type Schema = z.ZodType | (StandardSchema & AnyKeys) | JsonSchema;

// A default may be a function, such as one for a new ID or the time. Its JSON Schema then has one sample of it.

/** How long ago the value was, where it is a time in seconds, milliseconds or ISO 8601, and how exactly it says so. */
export function ageOf(value: unknown, now: number): { age: number; tolerance: number } {
  const tolerance = typeof value === 'string' && !value.includes(':') ? 86_400_000 : 60_000;
  if (typeof value === 'number' && value >= 1e9) return { age: now - value * (value < 1e11 ? 1_000 : 1), tolerance };
  const isDate = typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value);
  return { age: isDate ? now - Date.parse(value) : Number.NaN, tolerance };
}

/** A model would copy a sample into its calls, and its prompt would differ on each worker. `other` is a second conversion. */
function dropGeneratedDefaults(schema: unknown, other: unknown): void {
  if (typeof schema !== 'object' || schema === null) return;
  for (const [key, value] of Object.entries(schema)) {
    const twin = Object(other)[key];
    const { age, tolerance } = ageOf(value instanceof Date ? value.getTime() : value, Date.now());
    const isSample = key === 'default' && (!isDeepStrictEqual(value, twin) || Math.abs(age) < tolerance);
    if (isSample) Reflect.deleteProperty(schema, key);
    // Here `default` would be the name of a field.
    else if (key === 'properties' && isObject(value))
      for (const [name, field] of Object.entries(value)) dropGeneratedDefaults(field, twin?.[name]);
    else dropGeneratedDefaults(value, twin);
  }
}
