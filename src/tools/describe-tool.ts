import type { ToolOffer } from '../model/messages.js';
import { byDomain } from './routing/domains.js';
import { signatureOf } from './routing/shape.js';
import { toJsonSchema } from './schema.js';
import type { Tool } from './tool.js';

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
