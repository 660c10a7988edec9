import type { HaltScope } from '../../core/contracts/controls.js';
import { defaultTaskQueue } from '../../core/names.js';
import { quote, suggest } from '../../core/suggest.js';
import { withTeams } from '../../define/agents/define-agent.js';
import { closeAgents, loadAgents } from '../../define/agents/load-agent.js';
import { type ConfigOption, findConfig } from './config.js';
import { withMemberQueues } from './queues.js';

/** A warning for each name of a halt that the config lacks, since a misspelled halt holds nothing. */
export async function findUnknownNames({ agent, tool, ...options }: HaltScope & ConfigOption): Promise<string[]> {
  const { agents } = (await findConfig(options)) ?? {};
  if (!agents) return [];
  const everyone = withTeams(agents);
  const names = everyone.map(({ name }) => name);
  if (agent !== undefined && !names.includes(agent)) return [warning('agent', agent, names)];
  if (tool === undefined) return [];
  const held = withTeams(everyone.filter(({ name }) => name === (agent ?? name))).map(({ name }) => name);
  const tools = new Set<string>();
  for (const [taskQueue, served] of withMemberQueues(agents, defaultTaskQueue)) {
    const loaded = await loadAgents(served, { taskQueue, allowUnavailable: true });
    await closeAgents(loaded);
    for (const name of held) for (const own of loaded.get(name)?.tools.keys() ?? []) tools.add(own);
  }
  return tools.has(tool) ? [] : [warning(agent === undefined ? 'tool' : `tool of ${agent} named`, tool, [...tools])];
}

function warning(what: string, name: string, known: string[]): string {
  return `The config has no ${what} ${quote(name)}, so this halt may hold nothing.${suggest(name, known)}`;
}
