// Says in a description what a provider refuses as a keyword. The reply is validated against the original anyway.
import { isObject, mapValues } from '../../core/json.js';
import type { JsonSchema } from '../schemas/schema.js';

type Node = Record<string, unknown>;

/** Claude refuses most of these, and Gemini refuses large bounds. */
export const boundKeywords = [
  ...['format', 'pattern', 'minLength', 'maxLength', 'minItems', 'maxItems', 'uniqueItems'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'minProperties', 'maxProperties'],
];
const schemaMaps = ['properties', '$defs', 'definitions'];
const subschemas = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf'];
const takenByGemini = [
  ...schemaMaps,
  ...subschemas,
  'type',
  'title',
  'description',
  'required',
  'enum',
  'const',
  '$ref',
];

/** Changes each schema within a schema, the innermost first. */
export function mapSchemas(node: Node, change: (node: Node) => Node): Node {
  const visit = (inner: unknown): unknown => (isObject(inner) ? mapSchemas(inner, change) : inner);
  return change(
    mapValues(node, (value, key) => {
      if (schemaMaps.includes(key) && isObject(value)) return mapValues(value, visit);
      if (!subschemas.includes(key)) return value;
      return Array.isArray(value) ? value.map(visit) : visit(value);
    }),
  );
}

/** One schema with these of its keywords moved to its description. */
export function inWords(node: Node, keywords: string[]): Node {
  const hints = keywords
    // zod bounds every integer by the safe range, and spells out each format as a long pattern.
    .filter((key) => key in node && !(key === 'pattern' && node.format))
    .filter((key) => typeof node[key] !== 'number' || Math.abs(node[key]) !== Number.MAX_SAFE_INTEGER)
    .map((key) => `${key}: ${JSON.stringify(node[key])}`);
  const rest = Object.fromEntries(Object.entries(node).filter(([key]) => !keywords.includes(key)));
  return hints.length > 0 ? { ...rest, description: `${node.description ?? ''} (${hints.join(', ')})`.trim() } : rest;
}

export function withBoundsInWords(schema: JsonSchema): JsonSchema {
  return mapSchemas(schema, (node) => inWords(node, boundKeywords));
}

/** Gemini takes a subset of OpenAPI for a tool's parameters, with lists of strings as its only enums. */
export function forGemini(schema: JsonSchema): JsonSchema {
  return mapSchemas(schema, (node) => {
    const isTaken = (key: string): boolean => {
      if (key === 'enum' || key === 'const') return [node[key]].flat().every((value) => typeof value === 'string');
      if (key === '$ref') return /^#\/(\$defs|definitions)\/[^/]+$/.test(String(node.$ref));
      return takenByGemini.includes(key);
    };
    return inWords(
      node,
      Object.keys(node).filter((key) => !isTaken(key)),
    );
  });
}
