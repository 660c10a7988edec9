import { z } from 'zod';
import { messageOf } from '../../core/errors.js';
import { type FieldPath, formatPath } from '../../core/field-paths.js';
import { clip, isObject, type Json } from '../../core/json.js';
import { jsonSchemaIssues } from './json-schema.js';
import { allowsNull, fieldShape, isOptional, type Shape, shapeOf } from './schema-shape.js';

export interface Issue {
  path: FieldPath;
  message: string;
  /** The check depends on the values nested here, as with a union, so one of those may be the cause. */
  composite?: boolean;
}

const maxProblemsShown = 20;
const converted = { input: new WeakMap<Schema, JsonSchema>(), output: new WeakMap<Schema, JsonSchema>() };

/** With a zod schema, `value` is what it parsed. A JSON Schema that cannot be compiled throws 'bad_schema'. */
export async function validate(
  schema: Schema,
  value: unknown,
): Promise<{ ok: true; value: unknown } | { ok: false; problems: string[] }> {
  const parsed = await parse(schema, value);
  return parsed.issues.length === 0
    ? { ok: true, value: parsed.value }
    : { ok: false, problems: describeIssues(parsed.issues) };
}

export async function parse(schema: Schema, value: unknown): Promise<{ value?: unknown; issues: Issue[] }> {
  if (!isZod(schema)) return { value, issues: await jsonSchemaIssues(schema, value) };
  try {
    const result = await schema.safeParseAsync(value, { reportInput: true });
    return result.success ? { value: result.data, issues: [] } : { issues: result.error.issues.map(fromZod) };
  } catch (error) {
    // A transform such as `new URL(text)` refuses a value by throwing.
    return { issues: [{ path: [], message: messageOf(error), composite: true }] };
  }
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
  const json = converted[io].get(schema) ?? convert(schema, io);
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

function fromZod(issue: z.core.$ZodIssue): Issue {
  const path = issue.path.map(String);
  const missing = issue.code !== 'custom' && issue.input === undefined && path.length > 0;
  const message = missing && issue.message.startsWith('Invalid input') ? 'is required' : issue.message;
  return {
    path,
    message: message.replace(/^Invalid input: /, ''),
    composite: issue.code === 'custom' || issue.code === 'invalid_union',
  };
}

function convert(schema: z.ZodType, io: 'input' | 'output'): JsonSchema {
  try {
    const { $schema: _dialect, ...json } = z.toJSONSchema(schema, {
      io,
      unrepresentable: 'any',
      override: ({ zodSchema, jsonSchema }) => {
        if (zodSchema._zod.def.type === 'date') Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
      },
    });
    return json;
  } catch {
    // The schema itself still validates every value; it only cannot be described.
    return {};
  }
}

export type JsonSchema = { readonly [keyword: string]: unknown };

export type Schema = z.ZodType | JsonSchema;
