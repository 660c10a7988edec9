import { isObject, mapValues } from '../../core/json.js';
import type { JsonSchema } from '../schemas/schema.js';
import { boundKeywords, inWords, mapSchemas } from './schema-keywords.js';

type Node = Record<string, unknown>;

const keptKeywords = ['type', 'description', 'enum', 'const'];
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
  const described = inWords(node, [...boundKeywords, 'default']);
  return Object.fromEntries(keptKeywords.filter((key) => key in described).map((key) => [key, described[key]]));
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

/** Whether a strict schema refers to itself, or has a definition that does. */
export function isRecursive(schema: JsonSchema): boolean {
  const leadsBack = (node: unknown, trail: string[]): boolean =>
    refsIn(node).some((ref) => {
      const [, group = '', name = ''] = ref.split('/');
      const definitions = schema[group];
      return (
        ref === '#' || trail.includes(ref) || (isObject(definitions) && leadsBack(definitions[name], [...trail, ref]))
      );
    });
  return leadsBack(schema, []);
}

function refsIn(node: unknown): string[] {
  return [...new Set(JSON.stringify(node ?? null).match(/(?<="\$ref":")[^"]+/g))];
}

/** In a strict schema, each optional field is a union too. */
export function countUnions(schema: JsonSchema): number {
  let unions = 0;
  mapSchemas(schema, (node) => {
    if (node.anyOf || Array.isArray(node.type)) unions += 1;
    return node;
  });
  return unions;
}
