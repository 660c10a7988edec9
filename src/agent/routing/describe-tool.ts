import type { Tool } from '../../define/tools/tool.js';
import type { ToolOffer } from '../../platform/model/messages.js';
import { shortenToTokens } from '../../platform/model/shorten.js';
import { countTokens } from '../../platform/model/tokens.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import { byDomain } from './domains.js';
import { signatureOf } from './signature.js';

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
