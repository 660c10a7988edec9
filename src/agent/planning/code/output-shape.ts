import { isObject, type Json, type JsonObject } from '../../../core/json.js';

const scalars = ['string', 'number', 'integer', 'boolean'];

/** The JSON Schema for a shape such as `{ id: 'string', kind: 'a|b', sizes: ['number'] }`. A schema stays as it is. */
export function schemaOfShape(shape: Json): JsonObject {
  if (Array.isArray(shape)) return { type: 'array', items: shape[0] === undefined ? {} : schemaOfShape(shape[0]) };
  if (isObject(shape)) {
    const fields = shape as JsonObject;
    if ((fields.type === 'object' && fields.properties) || (fields.type === 'array' && fields.items)) return fields;
    const properties = Object.fromEntries(Object.entries(fields).map(([key, inner]) => [key, schemaOfShape(inner)]));
    return { type: 'object', properties, required: Object.keys(properties) };
  }
  if (typeof shape !== 'string') return shape === null ? {} : { type: typeof shape };
  if (shape.endsWith('[]')) return schemaOfShape([shape.slice(0, -2)]);
  const choices = shape.split('|').map((choice) => choice.trim());
  if (choices.every((choice) => scalars.includes(choice) || choice === 'null')) {
    return { type: choices.length > 1 ? choices : shape.trim() };
  }
  if (choices.length > 1) return { enum: choices.map((choice) => (choice === 'null' ? null : choice)) };
  return { type: 'string', description: shape };
}
