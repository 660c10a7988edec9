import { YnuoError } from '../../core/errors.js';
import type { Template } from '../../core/plans/plan.js';
import { listNames, quote, suggest } from '../../core/suggest.js';
import { beyondJson } from '../../platform/schemas/beyond-json.js';
import { pendingOf, type Schema } from '../../platform/schemas/schema.js';
import { callUser } from '../../platform/user-code.js';
import { SourceLoader } from '../tools/source-loader.js';
import type { Tool, ToolSource } from '../tools/tool.js';
import type { Agent } from './agent.js';
import { unavailableSources } from './available-tools.js';
import { checkRules } from './check-rules.js';
import { checkAgents, collectTools, isToolSource } from './define-agent.js';
import { loadTemplates } from './templates.js';

/** An agent with its tool sources loaded and its template files read. */
export interface LoadedAgent {
  definition: Agent;
  /** By name, with the tools that only serve as a fallback. */
  tools: Map<string, Tool>;
  /** The tools that the agent lists. The same array until a source comes late, so indexes can be cached by it. */
  offered: Tool[];
  sources?: SourceLoader[];
  templates: Map<string, Template>;
  /** The worker serves this agent only because it is in another's team. */
  memberOnly?: boolean;
}

/**
 * Loads the agents, and the members of their teams whose orders go to this queue.
 * With `allowUnavailable`, an MCP server that is down is no error, and its tools are added when it is back.
 */
export async function loadAgents(
  agents: Agent[],
  { taskQueue, allowUnavailable = false }: { taskQueue: string; allowUnavailable?: boolean },
): Promise<Map<string, LoadedAgent>> {
  if (!Array.isArray(agents) || agents.length === 0) {
    throw new YnuoError('invalid_agent', 'There is no agent to serve. Give a list of at least one, from defineAgent.');
  }
  checkAgents(agents);
  const served = new Set(agents);
  for (const agent of served) {
    for (const member of agent.team ?? []) if ((member.taskQueue ?? taskQueue) === taskQueue) served.add(member);
  }

  const loaders = new Map(sourcesOf([...served]).map((source) => [source, new SourceLoader(source)]));
  // A source that is still starting could not be closed after another has failed.
  const starts = await Promise.allSettled([...loaders.values()].map((loader) => loader.start(allowUnavailable)));
  try {
    for (const start of starts) if (start.status === 'rejected') throw start.reason;
    const loaded = new Map<string, LoadedAgent>();
    for (const agent of served) {
      loaded.set(agent.name, { ...(await loadAgent(agent, loaders)), memberOnly: !agents.includes(agent) });
    }
    checkResourceLimits([...loaded.values()]);
    checkRules(loaded);
    for (const loader of loaders.values()) {
      loader.onRecovery = () => renewTools([...loaded.values()].filter(({ sources }) => sources?.includes(loader)));
      // It may have come while the templates were read.
      if (allowUnavailable) loader.onRecovery();
    }
    return loaded;
  } catch (error) {
    await closeSources(loaders.values());
    throw error;
  }
}

/** Names that come from a function, and tools of other workers, are left to the ledger, where the lowest limit holds. */
function checkResourceLimits(agents: LoadedAgent[]): void {
  const stated = new Map<string, { limit: number; by: string }>();
  for (const { definition, tools } of agents) {
    for (const { name, resource } of tools.values()) {
      if (typeof resource?.name !== 'string') continue;
      const own = { limit: resource.limit, by: `the tool ${quote(name)} of the agent ${quote(definition.name)}` };
      const first = stated.get(resource.name) ?? own;
      stated.set(resource.name, first);
      if (first.limit === own.limit) continue;
      throw new YnuoError(
        'invalid_agent',
        `The resource ${quote(resource.name)} has the limit ${first.limit} in ${first.by}, and ${own.limit} in ${own.by}. Give both the same limit.`,
      );
    }
  }
}

export function closeAgents(agents: Map<string, LoadedAgent>): Promise<void> {
  return closeSources(new Set([...agents.values()].flatMap(({ sources = [] }) => sources)));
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

/** Each of the agent's sources must have a loader that has started. */
export async function loadAgent(definition: Agent, loaders: Map<ToolSource, SourceLoader>): Promise<LoadedAgent> {
  const sources = sourcesOf([definition]).flatMap((source) => loaders.get(source) ?? []);
  const { tools, offered } = toolsOf({ definition, sources });
  for (const { name, input, output } of tools.values()) {
    const pending = [input, output].flatMap((schema) => pendingOf(schema) ?? []);
    if (pending.length > 0)
      await callUser(`the JSON Schema of the tool ${quote(name)}`, () => Promise.all(pending), { code: 'bad_schema' });
    checkFitsJson(`The "input" of the tool ${quote(name)}`, input);
  }
  for (const key of ['input', 'output'] as const)
    checkFitsJson(`The "${key}" of the agent ${quote(definition.name)}`, definition[key]);
  return { definition, tools, offered, sources, templates: await loadTemplates(definition) };
}

function checkFitsJson(subject: string, schema: Schema | undefined): void {
  const problem = schema && beyondJson(schema);
  if (problem) throw new YnuoError('bad_schema', `${subject} ${problem}`);
}

function toolsOf({
  definition,
  sources = [],
}: Pick<LoadedAgent, 'definition' | 'sources'>): Pick<LoadedAgent, 'tools' | 'offered'> {
  const listed = (definition.tools ?? []).flatMap((entry) =>
    isToolSource(entry) ? (sources.find(({ source }) => source === entry)?.tools ?? []) : [entry],
  );
  const offered = [...new Set(listed)];
  const missing = unavailableSources({ sources });
  const fallbacks = missing.flatMap(({ source }) => source.fallbacks);
  return {
    offered,
    tools: collectTools(definition.name, [...offered, ...fallbacks], { complete: missing.length === 0 }),
  };
}

/** For a source that was down at the start and is now up. No agent changes unless all can take its tools. */
function renewTools(agents: LoadedAgent[]): void {
  const renewed = agents.map(toolsOf);
  for (const [index, agent] of agents.entries()) Object.assign(agent, renewed[index]);
}

function sourcesOf(agents: Agent[]): ToolSource[] {
  return [...new Set(agents.flatMap(({ tools = [] }) => tools.filter(isToolSource)))];
}

async function closeSources(loaders: Iterable<SourceLoader>): Promise<void> {
  await Promise.all([...loaders].map((loader) => loader.close()));
}
