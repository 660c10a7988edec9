import { type FieldPath, isIndex } from '../../core/field-paths.js';
import { isObject, type Json, type JsonObject } from '../../core/json.js';

export type Leaf = string | number | boolean | null;

export function mapLeaves(value: Json, change: (leaf: Leaf, path: FieldPath) => Json, path: FieldPath = []): Json {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, change, [...path, String(index)]));
  if (!isObject(value)) return change(value, path);
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, mapLeaves(inner, change, [...path, key])]),
  );
}

export function leavesOf(value: Json): { leaf: Leaf; path: FieldPath }[] {
  const leaves: { leaf: Leaf; path: FieldPath }[] = [];
  mapLeaves(value, (leaf, path) => leaves.push({ leaf, path }));
  return leaves;
}

/** The name of the field that holds a leaf, or the list that it is in. */
export function fieldAt(path: FieldPath): string {
  return path.findLast((key) => !isIndex(key)) ?? '';
}

/** The JSON Schema of values that are built like this one, with as many items. */
function outlineOf(value: Json): JsonObject {
  if (Array.isArray(value)) return { type: 'array', minItems: value.length, maxItems: value.length };
  if (isObject(value)) return { type: 'object', properties: outlinesOf(value) };
  return { type: value === null ? 'null' : typeof value };
}

export function outlinesOf(values: JsonObject): Record<string, JsonObject> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, outlineOf(value)]));
}
