import { clip, isObject } from '../../core/json.js';
import type { Tool } from '../../define/tools/tool.js';
import type { ToolOffer } from '../../platform/model/messages.js';
import { countTokens, shortenToTokens } from '../../platform/model/tokens.js';
import { type JsonSchema, toJsonSchema } from '../../platform/schemas/schema.js';
import { resolveRef } from '../../platform/schemas/schema-shape.js';

/** The one form in which a model is told of a tool, without its input schema. */
export function describeTool(tool: Tool): string {
  return `${tool.name}: ${linesOf(tool).join('\n  ')}`;
}

export function offerTool(tool: Tool): ToolOffer {
  return { name: tool.name, description: linesOf(tool).join('\n'), parameters: toJsonSchema(tool.input, 'input') };
}

/** Tools for a planning prompt: grouped by domain, each with the shape of its arguments. */
export function describeCatalogue(tools: Tool[]): string {
  const domains = [...byDomain(tools)];
  return domains
    .map(([domain, members]) => {
      const entries = members.map((tool) => `- ${describeTool(tool)}\n  Arguments: ${argumentsOf(tool)}`);
      return (domains.length > 1 ? [`Domain ${oneLine(domain)}:`, ...entries] : entries).join('\n');
    })
    .join('\n\n');
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

function argumentsOf(tool: Tool): string {
  return signatureOf(toJsonSchema(tool.input, 'input'));
}

/** Each part is kept to one line, so that a description cannot pose as another tool's entry. */
function linesOf(tool: Tool): string[] {
  const parts = {
    'Use when': tool.useWhen,
    'Not for': tool.notFor,
    Limits: tool.limits,
    Effect: tool.effect ?? 'write',
    Returns: tool.output && signatureOf(toJsonSchema(tool.output, 'output')),
  };
  const labelled = Object.entries(parts).flatMap(([label, text]) => (text ? [`${label}: ${text}`] : []));
  return [tool.description, ...labelled].map(oneLine);
}

/** Whole descriptions while they fit, and then names alone: half a description would mislead. */
export function shortCatalogue(tools: Tool[], tokens: number): string {
  let room = tokens * 0.85;
  const described = tools.filter((tool) => {
    room -= room < 0 ? 0 : countTokens(describeCatalogue([tool]));
    return room >= 0;
  });
  const others = tools.slice(described.length).map((tool) => tool.name);
  const text = described.length > 0 ? describeCatalogue(described) : '';
  return others.length > 0
    ? `${text}\nAlso: ${shortenToTokens(others.join(', '), tokens - countTokens(text) - 4)}`
    : text;
}

/** The tool's own domain, else the part of its name before a dot. */
export function domainOf({ domain, name }: Tool): string {
  const dot = name.indexOf('.');
  return domain ?? (dot > 0 ? name.slice(0, dot) : 'general');
}

/** Domains come in the order of their first tools. */
export function byDomain(tools: Tool[]): Map<string, Tool[]> {
  const domains = new Map<string, Tool[]>();
  for (const tool of tools) {
    const members = domains.get(domainOf(tool)) ?? [];
    members.push(tool);
    domains.set(domainOf(tool), members);
  }
  return domains;
}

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
