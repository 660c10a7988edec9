import { YnuoError } from '../../core/errors.js';
import { describeValue } from '../../core/fields.js';
import type { Template } from '../../core/plan.js';
import { listNames, quote, suggest } from '../../core/suggest.js';
import { callUser } from '../../platform/user-code.js';
import type { Tool, ToolSource } from '../tools/tool.js';
import type { Agent } from './agent.js';
import { checkAgents } from './check-agents.js';
import { collectTools, isToolSource } from './collect-tools.js';
import { loadTemplates } from './load-templates.js';

/** A source may have a server to install and start. */
const loadTimeout = 120_000;

/** An agent with its tool sources loaded and its template files read. */
export interface LoadedAgent {
  definition: Agent;
  /** By name, with the tools that only serve as a fallback. */
  tools: Map<string, Tool>;
  /** The tools that the agent lists. The same array for the worker's life, so indexes can be cached by it. */
  offered: Tool[];
  templates: Map<string, Template>;
  /** The worker serves this agent only because it is in another's team. */
  memberOnly?: boolean;
}

/** Loads the agents, and the members of their teams whose orders go to this queue. */
export async function loadAgents(
  agents: Agent[],
  { taskQueue }: { taskQueue: string },
): Promise<Map<string, LoadedAgent>> {
  if (!Array.isArray(agents) || agents.length === 0) {
    throw new YnuoError('invalid_agent', 'There is no agent to serve. Give a list of at least one, from defineAgent.');
  }
  checkAgents(agents);
  const served = new Set(agents);
  for (const agent of served) {
    for (const member of agent.team ?? []) if ((member.taskQueue ?? taskQueue) === taskQueue) served.add(member);
  }

  const sources = sourcesOf([...served]);
  const loading = new Map(sources.map((source) => [source, loadSource(source)]));
  // A source that is still starting could not be closed after another has failed.
  await Promise.allSettled(loading.values());
  try {
    const loaded = new Map<string, LoadedAgent>();
    for (const agent of served) {
      loaded.set(agent.name, { ...(await loadAgent(agent, loading)), memberOnly: !agents.includes(agent) });
    }
    return loaded;
  } catch (error) {
    await closeSources(sources);
    throw error;
  }
}

export function closeAgents(agents: Map<string, LoadedAgent>): Promise<void> {
  return closeSources(sourcesOf([...agents.values()].map(({ definition }) => definition)));
}

/** Without a name, the one agent that the worker was given. */
export function findAgent(agents: Map<string, LoadedAgent>, name?: string): LoadedAgent {
  const names = [...agents.keys()];
  if (name !== undefined) {
    const agent = agents.get(name);
    if (agent) return agent;
    throw new YnuoError('unknown_agent', `There is no agent ${quote(name)}.${suggest(name, names)}`);
  }
  const [sole, ...others] = [...agents.values()].filter(({ memberOnly }) => !memberOnly);
  if (sole && others.length === 0) return sole;
  throw new YnuoError('unknown_agent', `There are several agents, so the task must name one: ${listNames(names)}.`);
}

async function loadAgent(definition: Agent, loading: Map<ToolSource, Promise<Tool[]>>): Promise<LoadedAgent> {
  const lists = (definition.tools ?? []).map(async (entry) =>
    isToolSource(entry) ? ((await loading.get(entry)) ?? []) : [entry],
  );
  const offered = [...new Set((await Promise.all(lists)).flat())];
  const tools = collectTools(definition.name, offered, { complete: true });
  return { definition, tools, offered, templates: await loadTemplates(definition) };
}

async function loadSource(source: ToolSource): Promise<Tool[]> {
  const load = async (): Promise<Tool[]> => {
    const tools = await source.load();
    if (Array.isArray(tools)) return tools;
    throw new Error(`It returned ${describeValue(tools)}, and must return a list of tools.`);
  };
  const name = `the "load" function of the tool source ${quote(String(source.name))}`;
  return callUser(name, load, { timeout: loadTimeout }).catch((error: YnuoError) => {
    // A built-in source's own error has a code, and names the source.
    throw error.cause instanceof YnuoError ? error.cause : error;
  });
}

function sourcesOf(agents: Agent[]): ToolSource[] {
  return [...new Set(agents.flatMap(({ tools = [] }) => tools.filter(isToolSource)))];
}

/** One source that fails to close must not keep the others open. */
async function closeSources(sources: ToolSource[]): Promise<void> {
  await Promise.allSettled(
    sources.map((source) => callUser('the "close" function of a tool source', () => source.close())),
  );
}

export function findTemplate({ definition, templates }: LoadedAgent, name: string): Template {
  const template = templates.get(name);
  if (template) return template;
  throw new YnuoError(
    'unknown_template',
    `The agent ${quote(definition.name)} has no template ${quote(name)}.${suggest(name, [...templates.keys()])}`,
  );
}
