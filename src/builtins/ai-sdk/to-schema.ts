// The AI SDK takes schemas in four forms: zod's, standard ones, its own from `jsonSchema()`, and functions that give its own.
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { messageOf } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { jsonSchemaIssues } from '../../platform/schemas/json-schema.js';
import type { JsonSchema, LateSchema, Schema } from '../../platform/schemas/schema.js';
import { isStandardSchema } from '../../platform/schemas/standard-schema.js';

type Validation = { success: true; value: unknown } | { success: false; error: unknown };

interface OwnSchema {
  jsonSchema: JsonSchema | PromiseLike<JsonSchema>;
  validate?(value: unknown): Validation | PromiseLike<Validation>;
}

/** Anything else is passed on as it is, for the tool's check to refuse. */
export function toSchema(given: unknown): Schema {
  if (isStandardSchema(given)) return '_def' in given && !('_zod' in given) ? fromZod3(given) : (given as Schema);
  const schema = typeof given === 'function' ? given() : given;
  if (!isObject(schema) || !(Symbol.for('vercel.ai.schema') in schema)) return schema;
  const { jsonSchema, validate } = schema as unknown as OwnSchema;
  if (!validate && !isPromise(jsonSchema)) return jsonSchema;
  return asStandard(jsonSchema, async (value) => {
    const result = await (validate ? validate(value) : checkJson(await jsonSchema, value));
    return result.success ? { value: result.value } : { issues: issuesOf(result.error) };
  });
}

/** zod 3 can't give its JSON Schema, and the AI SDK converts it with a copy of this library. */
function fromZod3(schema: StandardSchemaV1): Schema {
  const converted = import('zod-to-json-schema').then(
    ({ zodToJsonSchema }) => zodToJsonSchema(schema as never, { pipeStrategy: 'input' }) as JsonSchema,
  );
  return Object.assign(
    asStandard(converted, (value) => schema['~standard'].validate(value)),
    { original: schema },
  );
}

function asStandard(jsonSchema: OwnSchema['jsonSchema'], validate: StandardSchemaV1.Props['validate']): LateSchema {
  let json = isPromise(jsonSchema) ? undefined : jsonSchema;
  const described = Promise.resolve(jsonSchema).then((resolved) => {
    json = resolved;
  });
  // It is reported when the agent loads.
  described.catch(() => {});
  return {
    get pending() {
      return json ? undefined : described;
    },
    '~standard': {
      version: 1,
      vendor: 'ai',
      validate,
      // The JSON Schema describes what goes in. A `validate` function may make anything of it.
      jsonSchema: { input: () => ({ ...json }), output: () => ({}) },
    },
  };
}

async function checkJson(schema: JsonSchema, value: unknown): Promise<Validation> {
  const issues = await jsonSchemaIssues(schema, value);
  return issues.length === 0 ? { success: true, value } : { success: false, error: { issues } };
}

/** zod's errors list their issues, and the AI SDK's have those of a standard schema as their cause. */
function issuesOf(error: unknown): StandardSchemaV1.Issue[] {
  const { issues, cause } = Object(error);
  const listed = [issues, cause].find((list) => Array.isArray(list) && typeof list[0]?.message === 'string');
  return listed ?? [{ message: messageOf(error) }];
}

function isPromise(value: JsonSchema | PromiseLike<JsonSchema>): value is PromiseLike<JsonSchema> {
  return typeof value.then === 'function';
}
