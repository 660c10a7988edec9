import { byDomain, domainOf } from '../../agent/routing/describe-tool.js';
import { toolIndexFor } from '../../agent/routing/tool-index.js';
import { warningsFor } from '../../agent/routing/warnings.js';
import { clip } from '../../core/json.js';
import { closeAgents, findAgent, type LoadedAgent, loadAgents } from '../../define/agents/load-agent.js';
import type { Tool } from '../../define/tools/tool.js';
import { resolveEmbeddingModel } from '../../platform/model/config.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import { note, print, printJson } from '../../platform/terminal/output.js';
import { oneLine } from '../../platform/terminal/text.js';
import { pluralise } from '../../report/format.js';
import { checkCount } from '../arguments/values.js';
import { type ConfigOption, loadConfig } from '../project/config.js';

interface Options extends ConfigOption {
  agent?: string;
  count: number;
  json?: boolean;
}

export async function tools(query: string | undefined, options: Options): Promise<void> {
  checkCount('--count', options.count);
  const agents = await loadAgents((await loadConfig(options)).agents, { taskQueue: 'ynuo' });
  await closeAgents(agents);

  const listings = [];
  for (const agent of options.agent ? [findAgent(agents, options.agent)] : agents.values()) {
    const shown = query === undefined ? agent.offered : (await search(agent, query)).slice(0, options.count);
    const names = new Set(shown.map(({ name }) => name));
    const warnings = warningsFor(agent.offered).filter((warning) => warning.tools.some((name) => names.has(name)));
    listings.push({ agent: agent.definition.name, shown, warnings });
  }

  if (options.json) {
    return printJson({
      tools: listings.flatMap(({ agent, shown }) => shown.map((tool) => ({ agent, ...factsOf(tool) }))),
      warnings: listings.flatMap(({ agent, warnings }) => warnings.map((warning) => ({ agent, ...warning }))),
    });
  }
  for (const { agent, shown, warnings } of listings) {
    const title = `${oneLine(agent)}: ${pluralise(shown.length, 'tool')}`;
    await print([title, ...(query === undefined ? grouped(shown) : shown.map(lineOf))].join('\n'));
    for (const { message } of warnings) note(`Warning: ${oneLine(message)}`);
  }
}

async function search({ offered, definition }: LoadedAgent, query: string): Promise<Tool[]> {
  const embeddingModel = resolveEmbeddingModel(definition.embeddingModel);
  const { tools, outage } = await toolIndexFor(offered).search(query, { embeddingModel });
  if (outage) note(`Searched by words alone. ${oneLine(outage)}`);
  return tools;
}

function grouped(shown: Tool[]): string[] {
  return [...byDomain(shown)].flatMap(([domain, members]) => [
    `  ${oneLine(domain)}`,
    ...members.map((tool) => `  ${lineOf(tool)}`),
  ]);
}

function lineOf({ name, effect = 'write', description }: Tool): string {
  return `  ${oneLine(name)} (${effect}): ${clip(oneLine(description), 100)}`;
}

function factsOf(tool: Tool): object {
  const { name, description, useWhen, notFor, limits, effect = 'write', permissions = [] } = tool;
  return {
    name,
    domain: domainOf(tool),
    description,
    useWhen,
    notFor,
    limits,
    effect,
    permissions,
    approval: typeof tool.approval === 'function' ? 'conditional' : (tool.approval ?? false),
    once: tool.once !== undefined,
    caps: (tool.caps ?? []).map(({ name, max, per }) => ({ name, max, per })),
    sources: tool.sources,
    input: toJsonSchema(tool.input, 'input'),
    output: tool.output && toJsonSchema(tool.output, 'output'),
  };
}
