import { YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { describeValue, quote, suggest } from '../../core/suggest.js';
import { checkTool, fallbackName } from '../tools/define-tool.js';
import type { Tool, ToolSource } from '../tools/tool.js';

export function isToolSource(entry: unknown): entry is ToolSource {
  return typeof entry === 'object' && typeof Object(entry).load === 'function';
}

/**
 * An agent's tools and their fallbacks, checked and by name.
 * Until the list is `complete`, a fallback's name may belong to a tool that a source has yet to give.
 */
export function collectTools(agent: string, listed: unknown[], { complete }: { complete: boolean }): Map<string, Tool> {
  const refuse = (problem: string): YnuoError => new YnuoError('invalid_agent', `The agent ${quote(agent)} ${problem}`);
  const tools = new Map<string, Tool>();
  const found = new Set(listed);
  for (const tool of found) {
    if (!isObject(tool)) throw refuse(`has ${describeValue(tool)} among its tools. List tools from defineTool.`);
    checkTool(tool);
    if (tools.has(tool.name)) throw refuse(`has two different tools named ${quote(tool.name)}. Rename one.`);
    tools.set(tool.name, tool);
    if (typeof tool.fallback === 'object') found.add(tool.fallback);
  }

  for (const first of tools.values()) {
    const chain = new Set([first.name]);
    for (let tool: Tool | undefined = first; tool; ) {
      const name = fallbackName(tool);
      if (name === undefined) break;
      if (chain.has(name)) throw refuse(`has a cycle of fallbacks: ${[...chain, name].join(' → ')}. Remove one.`);
      if (complete && !tools.has(name)) {
        const others = [...tools.keys()].filter((other) => !chain.has(other));
        throw refuse(`lacks the tool ${quote(name)}, the fallback of ${quote(tool.name)}.${suggest(name, others)}`);
      }
      chain.add(name);
      tool = tools.get(name);
    }
  }
  return tools;
}
