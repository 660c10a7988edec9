import { isObject, type Json } from '../../core/json.js';
import type { JsonSchema } from '../schemas/schema.js';

/** Structured output must be an object, so any other value is asked for as `{ "value": … }`. */
export function objectRoot(schema: JsonSchema): { schema: JsonSchema; unwrap(reply: Json): Json } {
  if (schema.type === 'object') return { schema, unwrap: (reply) => reply };
  const moved = JSON.stringify(schema).replace(
    /"\$ref":"#(?!\/\$defs\/|\/definitions\/)(?=["/])/g,
    '$&/properties/value',
  );
  const { $schema, $defs, definitions, ...value } = JSON.parse(moved);
  return {
    schema: {
      type: 'object',
      properties: { value },
      required: ['value'],
      additionalProperties: false,
      $defs,
      definitions,
    },
    unwrap: (reply) => (isObject(reply) && Object.keys(reply).join() === 'value' ? (reply.value as Json) : reply),
  };
}
