import { clip, isObject } from '../../core/json.js';
import type { JsonSchema } from '../../platform/schemas/schema.js';
import { resolveRef } from '../../platform/schemas/schema-shape.js';

const maxDepth = 12;
/** References that share their targets could otherwise expand to a shape of exponential size. */
const maxReferences = 100;
const maxNoteChars = 400;
const rules = [
  'format',
  'pattern',
  'minimum',
  'exclusiveMinimum',
  'maximum',
  'exclusiveMaximum',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'default',
];

type Node = Record<string, unknown>;

/** A JSON Schema in the notation of TypeScript types, which takes a model fewer tokens to read. */
export function signatureOf(root: JsonSchema): string {
  let references = 0;

  function shape(node: unknown, trail: unknown[]): string {
    if (!isObject(node)) return 'any';
    if (trail.length >= maxDepth || trail.includes(node)) return '…';
    const inner = (child: unknown): string => shape(child, [...trail, node]);
    if (typeof node.$ref === 'string') return ++references > maxReferences ? '…' : inner(resolveRef(node.$ref, root));
    const values = 'const' in node ? [node.const] : node.enum;
    if (Array.isArray(values)) return values.map((value) => JSON.stringify(value)).join(' | ');

    const types = [node.type ?? (node.properties ? 'object' : [])].flat();
    const own = types.map((type) => typeShape(String(type), node, inner)).join(' | ');
    const choice = [...new Set([node.anyOf ?? node.oneOf ?? []].flat().map(inner))].join(' | ');
    const parts = [own, choice, ...[node.allOf ?? []].flat().map(inner)].filter((part) => part && part !== 'any');
    return parts.length > 1 ? parts.map(grouped).join(' & ') : (parts[0] ?? 'any');
  }

  return shape(root, []);
}

function typeShape(type: string, node: Node, inner: (child: unknown) => string): string {
  if (type === 'array') {
    const tuple = node.prefixItems ?? node.items;
    return Array.isArray(tuple) ? `[${tuple.map(inner).join(', ')}]` : `${grouped(inner(node.items))}[]`;
  }
  if (type !== 'object') return type;
  const required = new Set([node.required].flat());
  const fields = Object.entries(isObject(node.properties) ? node.properties : {}).map(([name, child]) => {
    const key = /^[\w$]+$/.test(name) ? name : JSON.stringify(name);
    return `${key}${required.has(name) ? '' : '?'}: ${inner(child)}${noteOn(child)}`;
  });
  if (isObject(node.additionalProperties)) fields.push(`[key: string]: ${inner(node.additionalProperties)}`);
  if (fields.length > 0) return `{ ${fields.join(', ')} }`;
  return node.properties ? '{}' : 'object';
}

function noteOn(node: unknown): string {
  if (!isObject(node)) return '';
  const stated = rules
    // zod bounds every integer by the safe range, and spells each format out as a long pattern.
    .filter((rule) => node[rule] != null && Math.abs(Number(node[rule])) !== Number.MAX_SAFE_INTEGER)
    .filter((rule) => rule !== 'pattern' || !node.format)
    .map((rule) => `${rule} ${JSON.stringify(node[rule])}`);
  const description = typeof node.description === 'string' ? node.description.replace(/\s+/g, ' ').trim() : '';
  const note = [clip(description, maxNoteChars), ...stated].filter(Boolean).join('; ');
  return note && ` /* ${note.replaceAll('*/', '* /')} */`;
}

function grouped(shape: string): string {
  return shape.includes(' | ') || shape.includes(' & ') ? `(${shape})` : shape;
}
