import { isIndex } from '../../core/field-paths.js';
import { isObject, type Json, type JsonObject, mapValues } from '../../core/json.js';

/** The name of the field that holds a leaf, or the list that it is in. */
export function fieldAt(path: readonly string[]): string {
  return path.findLast((key) => !isIndex(key)) ?? '';
}

/** The JSON Schema of values that are built like this one, with as many items. */
function outlineOf(value: Json): JsonObject {
  if (Array.isArray(value)) return { type: 'array', minItems: value.length, maxItems: value.length };
  if (isObject(value)) return { type: 'object', properties: outlinesOf(value) };
  return { type: value === null ? 'null' : typeof value };
}

export function outlinesOf(values: JsonObject): Record<string, JsonObject> {
  return mapValues(values, outlineOf);
}
