// Validators and providers refuse or misread the keywords in which OpenAPI 3.0 differs from JSON Schema.
import { isObject } from '../../core/json.js';
import type { JsonSchema } from './schema.js';

type Node = Record<string, unknown>;

const dataKeywords = ['const', 'enum', 'default', 'example', 'examples'];
const nameMaps = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions', 'schemas'];
const combinators = ['$ref', 'allOf', 'anyOf', 'oneOf'];
const bounds = { exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' };
const translated = new WeakMap<JsonSchema, JsonSchema>();

/** The schema with OpenAPI's keywords in JSON Schema's spelling, or the same object where it has none. */
export function translateOpenApi(schema: JsonSchema): JsonSchema {
  try {
    if (!translated.has(schema)) {
      const hasAny = /"(nullable|exclusiveM(in|ax)imum)":(true|false)/.test(JSON.stringify(schema));
      translated.set(schema, hasAny ? (translate(schema) as JsonSchema) : schema);
    }
  } catch {
    // What is not JSON is left for the schema's own check to report.
  }
  return translated.get(schema) ?? schema;
}

/** The keys of a map are the user's names, which may look like keywords. */
function translate(value: unknown, isMap = false): unknown {
  if (Array.isArray(value)) return value.map((item) => translate(item));
  if (!isObject(value)) return value;
  const node: Node = Object.fromEntries(
    Object.entries(value).map(([key, inner]) => {
      if (isMap) return [key, translate(inner)];
      return [key, dataKeywords.includes(key) ? inner : translate(inner, nameMaps.includes(key))];
    }),
  );
  if (isMap) return node;
  for (const [exclusive, bound] of Object.entries(bounds)) {
    if (node[exclusive] === true && bound in node) {
      node[exclusive] = node[bound];
      delete node[bound];
    } else if (typeof node[exclusive] === 'boolean') delete node[exclusive];
  }
  const { nullable, ...rest } = node;
  return nullable === true ? allowNull(rest) : rest;
}

/** Also beside an `enum` or a `$ref`, where authors mean it although OpenAPI gives it no effect. */
function allowNull(node: Node): Node {
  if (node.type) node.type = [...new Set([node.type, 'null'].flat())];
  if (Array.isArray(node.enum)) node.enum = [...new Set([...node.enum, null])];
  const combined = Object.entries(node).filter(([key]) => combinators.includes(key));
  for (const [key] of combined) delete node[key];
  return combined.length > 0 ? { ...node, anyOf: [Object.fromEntries(combined), { type: 'null' }] } : node;
}
