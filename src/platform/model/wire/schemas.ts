// Schemas in the forms that providers take.
import { canonicalJson, isObject, mapValues } from '../../../core/json.js';
import type { JsonSchema } from '../../schemas/schema.js';
import { resolveRef } from '../../schemas/schema-shape.js';
import { objectIn, objectsIn } from '../protocols/protocol.js';

// Says in a description what a provider refuses as a keyword. The reply is validated against the original anyway.

type Node = Record<string, unknown>;

/** Claude refuses most of these, and Gemini refuses large bounds. */
const boundKeywords = [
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
function mapSchemas(node: Node, change: (node: Node) => Node): Node {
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
function inWords(node: Node, keywords: string[]): Node {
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
