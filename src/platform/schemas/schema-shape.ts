// Looks up the schema of a field or item inside a JSON Schema. Where that is unclear, any value is allowed.
import { isIndex, valueAt } from '../../core/field-paths.js';
import { isObject, type Json } from '../../core/json.js';
import type { JsonSchema } from './schema.js';

/** The alternative schemas that a value may match, with `$ref` and unions expanded. */
export interface Shape {
  root: JsonSchema;
  forms: JsonSchema[];
}

export function shapeOf(root: JsonSchema): Shape {
  return { root, forms: formsOf(root, root) };
}

export function listShape({ root, forms }: Shape): Shape {
  return { root, forms: [{ type: 'array', items: { anyOf: forms } }] };
}

/** The shape of a field or item, or undefined where the schema rules it out. */
export function fieldShape({ root, forms }: Shape, key: string): Shape | undefined {
  const inner = forms.flatMap((form) => fieldSchemas(form, key)).flatMap((schema) => formsOf(schema, root));
  return inner.length > 0 ? { root, forms: [...new Set(inner)] } : undefined;
}

/** The shape of every item, or undefined where the value is never a list. */
export function itemShape({ root, forms }: Shape): Shape | undefined {
  const lists = forms.filter((form) => mayBe(form, 'array'));
  if (lists.length === 0) return undefined;
  const items = lists.flatMap((form) => [form.prefixItems ?? [], form.items ?? {}].flat());
  return { root, forms: items.flatMap((schema) => formsOf(schema, root)) };
}

export function fieldNames({ forms }: Shape): string[] {
  return [...new Set(forms.flatMap((form) => Object.keys(propertiesOf(form))))];
}

export function mayHold({ forms }: Shape, type: string): boolean {
  return forms.some((form) => mayBe(form, type));
}

export function allowsNull({ forms }: Shape): boolean {
  return forms.some((form) => mayBe(form, 'null'));
}

export function isOptional({ forms }: Shape, key: string): boolean {
  return forms.some((form) => mayBe(form, 'object') && ![form.required].flat().includes(key));
}

const anyValue: JsonSchema = {};

function formsOf(schema: unknown, root: JsonSchema, followed: string[] = []): JsonSchema[] {
  if (!isObject(schema)) return schema === false ? [] : [anyValue];
  const { $ref, allOf, anyOf = schema.oneOf } = schema;
  const extendsOthers = Boolean($ref || allOf || anyOf) && schema.properties !== undefined;
  if (extendsOthers) return [{ ...schema, additionalProperties: true }];
  if (typeof $ref === 'string') {
    return followed.includes($ref) ? [anyValue] : formsOf(resolveRef($ref, root), root, [...followed, $ref]);
  }
  if (Array.isArray(allOf)) {
    const parts = allOf.map((part) => formsOf(part, root, followed));
    return parts.length === 1 ? parts.flat() : [mergeAllOf(parts.flat())];
  }
  return Array.isArray(anyOf) ? anyOf.flatMap((part) => formsOf(part, root, followed)) : [schema];
}

export function splitPointer(pointer: string): string[] {
  return pointer.split('/').map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** What a `$ref` into the same schema refers to. */
export function resolveRef(ref: unknown, root: JsonSchema): unknown {
  const [start, ...keys] = splitPointer(String(ref));
  return start === '#' ? valueAt(root as Json, keys) : undefined;
}

function mergeAllOf(parts: JsonSchema[]): JsonSchema {
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(propertiesOf(part))));
  if (Object.keys(properties).length === 0) return anyValue;
  return { properties, required: parts.flatMap((part) => part.required ?? []), additionalProperties: true };
}

function fieldSchemas(form: JsonSchema, key: string): unknown[] {
  const found: unknown[] = [];
  if (mayBe(form, 'object')) {
    const properties = propertiesOf(form);
    if (Object.hasOwn(properties, key)) return [properties[key]];
    const listed = Object.keys(properties).length > 0 && ![form.required].flat().includes(key);
    found.push(
      form.patternProperties ? anyValue : (form.additionalProperties ?? form.unevaluatedProperties ?? !listed),
    );
  }
  if (isIndex(key) && mayBe(form, 'array')) {
    const tuple = [form.prefixItems, form.items].find(Array.isArray);
    found.push(tuple?.[Number(key)] ?? (isObject(form.items) ? form.items : anyValue));
  }
  if (key === 'length' && (mayBe(form, 'array') || mayBe(form, 'string'))) found.push({ type: 'integer' });
  return found;
}

function propertiesOf(form: JsonSchema): Record<string, unknown> {
  return isObject(form.properties) ? form.properties : {};
}

function mayBe(form: JsonSchema, type: string): boolean {
  const values = 'const' in form ? [form.const] : form.enum;
  if (Array.isArray(values)) return values.some((value) => typeOf(value) === type);
  if (form.type !== undefined) return [form.type].flat().includes(type);
  return form.properties === undefined || type === 'object';
}

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}
