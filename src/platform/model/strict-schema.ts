import { isObject } from '../../core/json.js';
import type { JsonSchema } from '../schemas/schema.js';

type Node = Record<string, unknown>;

const keptKeywords = ['type', 'description', 'enum', 'const', 'minItems', 'maxItems', 'minimum', 'maximum'];
/** Strict servers refuse some of these keywords, so they move to the description. The reply is validated anyway. */
const describedKeywords = [
  'format',
  'pattern',
  'minLength',
  'maxLength',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'default',
];
const inexpressible = ['allOf', 'not', 'if', 'patternProperties', 'prefixItems', 'dependentSchemas'];

class NotStrict extends Error {}

/**
 * The schema as strict structured output wants it: objects closed, and every field required, with null for
 * "left out". Undefined where that would forbid a value which the schema allows, as with a record.
 */
export function toStrictSchema(schema: JsonSchema): JsonSchema | undefined {
  try {
    if (schema.type !== 'object') return undefined;
    const root = strict(schema);
    for (const key of ['$defs', 'definitions']) if (isObject(schema[key])) root[key] = mapValues(schema[key], strict);
    return root;
  } catch (error) {
    if (error instanceof NotStrict) return undefined;
    throw error;
  }
}

function strict(node: unknown): Node {
  if (!isObject(node) || inexpressible.some((keyword) => keyword in node)) throw new NotStrict();
  if (typeof node.$ref === 'string') {
    if (!/^#(\/(\$defs|definitions)\/[^/]+)?$/.test(node.$ref)) throw new NotStrict();
    return { $ref: node.$ref };
  }
  const result = simpleKeywords(node);
  const branches = node.anyOf ?? node.oneOf;
  if (Array.isArray(branches)) {
    if (node.properties) throw new NotStrict();
    return { description: result.description, anyOf: branches.map(strict) };
  }
  if (node.type === undefined) throw new NotStrict();
  const types = [node.type].flat();
  if (types.includes('array')) result.items = strict(node.items);
  return types.includes('object') ? { ...result, ...closedObject(node) } : result;
}

function simpleKeywords(node: Node): Node {
  // zod bounds every integer by the safe range, which only bloats a server's grammar.
  const isStated = (key: string): boolean => key in node && Math.abs(Number(node[key])) !== Number.MAX_SAFE_INTEGER;
  const hints = describedKeywords
    .filter((key) => key in node && !(key === 'pattern' && node.format))
    .map((key) => `${key}: ${JSON.stringify(node[key])}`);
  const result = Object.fromEntries(keptKeywords.filter(isStated).map((key) => [key, node[key]]));
  if (hints.length > 0) result.description = `${node.description ?? ''} (${hints.join(', ')})`.trim();
  return result;
}

function closedObject(node: Node): Node {
  const properties = isObject(node.properties) ? node.properties : {};
  const names = Object.keys(properties);
  const required = Array.isArray(node.required) ? node.required : [];
  const isOpen = node.additionalProperties === undefined ? names.length === 0 : node.additionalProperties !== false;
  if (isOpen || required.some((name) => !Object.hasOwn(properties, name))) throw new NotStrict();
  return {
    properties: mapValues(properties, (field, name) =>
      required.includes(name) ? strict(field) : nullable(strict(field)),
    ),
    required: names,
    additionalProperties: false,
  };
}

function nullable(node: Node): Node {
  const branches: Node[] = Array.isArray(node.anyOf) ? node.anyOf : [node];
  if (branches.some((branch) => [branch.type].flat().includes('null'))) return node;
  return Array.isArray(node.anyOf)
    ? { ...node, anyOf: [...branches, { type: 'null' }] }
    : { anyOf: [node, { type: 'null' }] };
}

export function mapValues(source: Node, change: (value: unknown, key: string) => unknown): Node {
  return Object.fromEntries(Object.entries(source).map(([key, value]) => [key, change(value, key)]));
}
