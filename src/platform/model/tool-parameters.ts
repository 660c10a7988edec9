import { canonicalJson, isObject } from '../../core/json.js';
import type { JsonSchema } from '../schemas/schema.js';
import { resolveRef } from '../schemas/schema-shape.js';
import { objectIn, objectsIn } from './protocols/protocol.js';
import { mapSchemas } from './schema-keywords.js';

type Node = Record<string, unknown>;

const maxRootDepth = 4;

/**
 * A tool's input schema in the form that the strictest providers take: one object at the top, and items for
 * every array. It may allow more than the original, which the arguments are validated against.
 */
export function toToolParameters(schema: JsonSchema): JsonSchema {
  const root = mapSchemas(schema, normalise);
  const { oneOf, anyOf, allOf, $ref, not, enum: values, const: value, required: _, ...rest } = root;
  const { properties, required } = fieldsOf(root, root, 0);
  const isBare = !root.properties && Object.keys(properties).length === 0;
  return {
    ...(isBare && { additionalProperties: true }),
    ...rest,
    type: 'object',
    properties,
    ...(required.length > 0 && { required }),
  };
}

/** The fields of all of an object's alternatives. Required are those that every alternative requires. */
function fieldsOf(node: Node, root: Node, depth: number): { properties: Node; required: string[] } {
  const below = (nodes: unknown): ReturnType<typeof fieldsOf>[] =>
    depth < maxRootDepth ? objectsIn(nodes).map((inner) => fieldsOf(inner, root, depth + 1)) : [];
  const own = { properties: objectIn(node.properties), required: Array.isArray(node.required) ? node.required : [] };
  const parts = [own, ...below(node.allOf), ...below([resolveRef(node.$ref, root)])];
  const alternatives = below(node.oneOf ?? node.anyOf);

  const forms = new Map<string, Map<string, unknown>>();
  for (const { properties } of [...parts, ...alternatives]) {
    for (const [name, field] of Object.entries(properties)) {
      forms.set(name, (forms.get(name) ?? new Map()).set(canonicalJson(field), field));
    }
  }
  const common = alternatives[0]?.required.filter((name) => alternatives.every((one) => one.required.includes(name)));
  return {
    properties: Object.fromEntries(
      [...forms].map(([name, fields]) => [
        name,
        fields.size > 1 ? { anyOf: [...fields.values()] } : [...fields.values()][0],
      ]),
    ),
    required: [...new Set([...parts.flatMap((part) => part.required), ...(common ?? [])])].filter((name) =>
      forms.has(name),
    ),
  };
}

function normalise({ $schema, $id, $comment, prefixItems, ...result }: Node): Node {
  const tuple = Array.isArray(prefixItems) ? prefixItems : result.items;
  if (Array.isArray(tuple) && tuple.length > 0) {
    result.items = { anyOf: isObject(result.items) ? [...tuple, result.items] : tuple };
    result.description = `${result.description ?? ''} In this order: ${JSON.stringify(tuple)}`.trim();
  }
  if ([result.type].flat().includes('array') && !isObject(result.items)) result.items = {};
  return result;
}
