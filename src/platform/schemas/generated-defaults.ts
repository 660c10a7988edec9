// A default may be a function, such as one for a new ID or the time. Its JSON Schema then has one sample of it.

import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../core/json.js';

/** How long ago the value was, where it is a time in seconds, milliseconds or ISO 8601, and how exactly it says so. */
export function ageOf(value: unknown, now: number): { age: number; tolerance: number } {
  const tolerance = typeof value === 'string' && !value.includes(':') ? 86_400_000 : 60_000;
  if (typeof value === 'number' && value >= 1e9) return { age: now - value * (value < 1e11 ? 1_000 : 1), tolerance };
  const isDate = typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value);
  return { age: isDate ? now - Date.parse(value) : Number.NaN, tolerance };
}

/** A model would copy a sample into its calls, and its prompt would differ on each worker. `other` is a second conversion. */
export function dropGeneratedDefaults(schema: unknown, other: unknown): void {
  if (typeof schema !== 'object' || schema === null) return;
  for (const [key, value] of Object.entries(schema)) {
    const twin = Object(other)[key];
    const { age, tolerance } = ageOf(value instanceof Date ? value.getTime() : value, Date.now());
    const isSample = key === 'default' && (!isDeepStrictEqual(value, twin) || Math.abs(age) < tolerance);
    if (isSample) Reflect.deleteProperty(schema, key);
    // Here `default` would be the name of a field.
    else if (key === 'properties' && isObject(value))
      for (const [name, field] of Object.entries(value)) dropGeneratedDefaults(field, twin?.[name]);
    else dropGeneratedDefaults(value, twin);
  }
}
