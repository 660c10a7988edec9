import { YnuoError } from '../../core/errors.js';
import { asSentence, type JsonObject, toJson } from '../../core/json.js';
import type { Schema } from '../../platform/schemas/schema.js';
import { validate } from '../../platform/schemas/schema.js';

/** The inputs as the schema parses them. `describe` ends the error's sentence. */
export async function parseInputs(
  schema: Schema | undefined,
  inputs: JsonObject,
  describe: (problems: string) => string,
): Promise<JsonObject> {
  if (!schema) return inputs;
  const valid = await validate(schema, inputs);
  if (valid.ok) return valid.value as JsonObject;
  throw new YnuoError('invalid_inputs', `The inputs don't fit ${describe(valid.problems.join('; '))}`);
}

/** The parsed inputs as plain JSON, for the task to store. */
export async function checkInputs(schema: Schema | undefined, inputs: JsonObject, agent: string): Promise<JsonObject> {
  const describe = (problems: string): string => `the schema of the agent "${agent}": ${asSentence(problems)}`;
  return schema ? (toJson(await parseInputs(schema, inputs, describe)) as JsonObject) : inputs;
}
