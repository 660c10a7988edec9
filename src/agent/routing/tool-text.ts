import { clip, isObject } from '../../core/json.js';
import type { Tool } from '../../define/tools/tool.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import type { Field } from '../../platform/search/lexical-index.js';

/** `notFor` is left out: it holds just the words for which the tool should not be found. */
export const toolFields: Field<Tool>[] = [
  { weight: 1.5, text: (tool) => `${tool.name} ${tool.domain ?? ''}` },
  { weight: 0.75, text: (tool) => `${tool.description} ${tool.useWhen ?? ''}` },
  { weight: 0.4, text: (tool) => parametersOf(tool).names.join(' ') },
  { weight: 0.3, text: (tool) => parametersOf(tool).descriptions.join(' ') },
  { weight: 0.4, text: (tool) => parametersOf(tool).values.join(' ') },
];

/** Within what the smallest embedding models read. */
export const maxEmbeddedChars = 1000;

export function textToEmbed(tool: Tool): string {
  const { names, descriptions } = parametersOf(tool);
  const parts = [`${spaced(tool.name)}:`, tool.description, tool.useWhen, spaced(names.join(', ')), ...descriptions];
  return clip(parts.filter(Boolean).join(' '), maxEmbeddedChars);
}

function spaced(name: string): string {
  return name.replace(/(?<=\p{Ll})(?=\p{Lu})|[_.-]+/gu, ' ');
}

/** What the input schema says in words, at any depth, the outermost first. */
function parametersOf(tool: Tool): Record<'names' | 'descriptions' | 'values', string[]> {
  const found = { names: [] as string[], descriptions: [] as string[], values: [] as string[] };
  const nodes = new Set<unknown>([toJsonSchema(tool.input, 'input')]);
  for (const node of nodes) {
    if (!isObject(node)) continue;
    if (typeof node.description === 'string') found.descriptions.push(node.description);
    for (const value of [node.enum, node.const].flat()) if (typeof value === 'string') found.values.push(value);
    for (const name of Object.keys(node.properties ?? {})) found.names.push(name);
    const named = [node.properties, node.$defs, node.definitions].flatMap((group) => Object.values(group ?? {}));
    for (const child of [named, node.items, node.anyOf, node.oneOf, node.allOf].flat()) nodes.add(child);
  }
  return found;
}
