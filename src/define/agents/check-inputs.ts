import { YnuoError } from '../../core/errors.js';
import { asSentence, type JsonObject } from '../../core/json.js';
import type { Schema } from '../../platform/schemas/schema.js';
import { validate } from '../../platform/schemas/schema.js';

export async function checkInputs(schema: Schema | undefined, inputs: JsonObject, agent: string): Promise<JsonObject> {
  if (!schema) return inputs;
  const valid = await validate(schema, inputs);
  if (valid.ok) return JSON.parse(JSON.stringify(valid.value));
  throw new YnuoError(
    'invalid_inputs',
    `The inputs don't fit the schema of the agent "${agent}": ${asSentence(valid.problems.join('; '))}`,
  );
}
