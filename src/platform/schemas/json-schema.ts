import type { ErrorObject, Options, ValidateFunction } from 'ajv';
import { messageOf, YnuoError } from '../../core/errors.js';
import { losesDigits } from '../../core/numerals.js';
import { decodeAs, decodeAsOneOf } from './decode.js';
import { type Issue, tooManyDigits, tooSlow } from './issue.js';
import { translateOpenApi } from './openapi.js';
import type { JsonSchema } from './schema.js';
import { splitPointer } from './schema-shape.js';
import { mayTakeLong, withinTimeLimit } from './time-limit.js';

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
