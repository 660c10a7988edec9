import type { ErrorObject, Options, ValidateFunction } from 'ajv';
import { messageOf, YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { losesDigits } from '../../core/numerals.js';
import { decodeAs, decodeAsOneOf, type Issue, mayTakeLong, tooManyDigits, tooSlow, withinTimeLimit } from './issue.js';
import type { JsonSchema } from './schema.js';
import { splitPointer } from './schema-shape.js';

const compiled = new WeakMap<JsonSchema, Promise<{ check: ValidateFunction; isSlow: boolean }>>();
const largeSchemaChars = 10_000;
const compositeKeywords = new Set(['anyOf', 'oneOf', 'not', 'if', 'contains', 'uniqueItems', 'enum', 'const']);

const options: Options = {
  strict: false,
  logger: false,
  allErrors: true,
  // So that an error has the value that was refused.
  verbose: true,
  ownProperties: true,
  meta: false,
  validateSchema: false,
  // Otherwise 19.99 is no multiple of 0.01.
  multipleOfPrecision: 6,
  code: { regExp: Object.assign(compilePattern, { code: 'compilePattern' }) },
};

export async function jsonSchemaIssues(schema: JsonSchema, value: unknown): Promise<Issue[]> {
  const compiling = compiled.get(schema) ?? compile(translateOpenApi(schema));
  compiled.set(schema, compiling);
  const { check, isSlow } = await compiling;
  const issues = (): Issue[] => (check(value) ? [] : (check.errors ?? []).map(fromAjv));
  return isSlow ? (withinTimeLimit(issues, value) ?? [tooSlow]) : issues();
}

async function compile(schema: JsonSchema): Promise<{ check: ValidateFunction; isSlow: boolean }> {
  const Dialect = isDraft7(schema) ? (await import('ajv')).Ajv : (await import('ajv/dist/2020.js')).Ajv2020;
  const { fullFormats } = await import('ajv-formats/dist/formats.js');
  try {
    // An instance for each schema, so that two tools may use one `$id`.
    const build = (): ValidateFunction =>
      new Dialect({ ...options, formats: fullFormats }).removeKeyword('id').compile(schema);
    const isSlow = mayTakeLong(schema);
    const check = isSlow || JSON.stringify(schema).length > largeSchemaChars ? withinTimeLimit(build) : build();
    if (!check) throw new Error('it is too large');
    return { check, isSlow };
  } catch (error) {
    throw new YnuoError('bad_schema', `The JSON Schema cannot be used: ${messageOf(error)}. Correct the schema.`);
  }
}

/** A schema that names no draft is read as 2020-12, unless it spells a tuple in the older way. */
function isDraft7(schema: JsonSchema): boolean {
  return schema.$schema ? /draft-0\d/.test(String(schema.$schema)) : JSON.stringify(schema).includes('"items":[');
}

/** Schemas from other languages escape characters, as in `\_`, that JavaScript's Unicode mode refuses. */
function compilePattern(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

function fromAjv({ instancePath, keyword, params, data, message = 'is invalid' }: ErrorObject): Issue {
  const path = splitPointer(instancePath).slice(1);
  if (keyword === 'required') return { path: [...path, params.missingProperty], message: 'is required' };
  const extra: string | undefined = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return { path: [...path, extra], message: 'is not a known field' };
  if (keyword === 'type') {
    const types = String(params.type).split(',');
    const isRounded = losesDigits(data) && types.some((type) => type === 'number' || type === 'integer');
    return { path, message: isRounded ? tooManyDigits : message, decodings: decodeAs(types, data, path) };
  }
  const allowed: unknown[] | undefined = keyword === 'const' ? [params.allowedValue] : params.allowedValues;
  return {
    path,
    message: allowed ? `must be ${allowed.map((value) => JSON.stringify(value)).join(' or ')}` : message,
    composite: compositeKeywords.has(keyword),
    decodings: allowed && decodeAsOneOf(allowed, data, path),
  };
}

// Validators and providers refuse or misread the keywords in which OpenAPI 3.0 differs from JSON Schema.

type Node = Record<string, unknown>;

const dataKeywords = ['const', 'enum', 'default', 'example', 'examples'];
const nameMaps = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions', 'schemas'];
const combinators = ['$ref', 'allOf', 'anyOf', 'oneOf'];
const bounds = { exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' };
const translated = new WeakMap<JsonSchema, JsonSchema>();

/** The schema with OpenAPI's keywords in JSON Schema's spelling, or the same object where it has none. */
export function translateOpenApi(schema: JsonSchema): JsonSchema {
  try {
    if (!translated.has(schema)) {
      const hasAny = /"(nullable|exclusiveM(in|ax)imum)":(true|false)/.test(JSON.stringify(schema));
      translated.set(schema, hasAny ? (translate(schema) as JsonSchema) : schema);
    }
  } catch {
    // What is not JSON is left for the schema's own check to report.
  }
  return translated.get(schema) ?? schema;
}

/** The keys of a map are the user's names, which may look like keywords. */
function translate(value: unknown, isMap = false): unknown {
  if (Array.isArray(value)) return value.map((item) => translate(item));
  if (!isObject(value)) return value;
  const node: Node = Object.fromEntries(
    Object.entries(value).map(([key, inner]) => {
      if (isMap) return [key, translate(inner)];
      return [key, dataKeywords.includes(key) ? inner : translate(inner, nameMaps.includes(key))];
    }),
  );
  if (isMap) return node;
  for (const [exclusive, bound] of Object.entries(bounds)) {
    if (node[exclusive] === true && bound in node) {
      node[exclusive] = node[bound];
      delete node[bound];
    } else if (typeof node[exclusive] === 'boolean') delete node[exclusive];
  }
  const { nullable, ...rest } = node;
  return nullable === true ? allowNull(rest) : rest;
}

/** Also beside an `enum` or a `$ref`, where authors mean it although OpenAPI gives it no effect. */
function allowNull(node: Node): Node {
  if (node.type) node.type = [...new Set([node.type, 'null'].flat())];
  if (Array.isArray(node.enum)) node.enum = [...new Set([...node.enum, null])];
  const combined = Object.entries(node).filter(([key]) => combinators.includes(key));
  for (const [key] of combined) delete node[key];
  return combined.length > 0 ? { ...node, anyOf: [Object.fromEntries(combined), { type: 'null' }] } : node;
}
