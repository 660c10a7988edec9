// Which of an agent's tools a task may use.

import { ToolError } from '../../core/errors.js';
import type { Principal } from '../../core/task.js';
import type { PlanContext } from '../plans/plan-context.js';
import type { RemoteSource, SourceLoader } from '../tools/source-loader.js';
import type { Tool } from '../tools/tool.js';
import { missingPermissions } from '../tools/tool-policy.js';
import type { LoadedAgent } from './load-agent.js';

interface TaskFacts extends Pick<PlanContext, 'inputs' | 'author' | 'kept' | 'hasModel'> {
  principal?: Principal;
  /** For a temporary sub-agent: the only tools that it was given. */
  only?: string[];
  /** Tools that kept failing in this task. */
  dropped?: string[];
}

export function planContextFor(agent: LoadedAgent, facts: TaskFacts): PlanContext {
  const { inputs, author, kept, hasModel, only } = facts;
  const tools = new Map<string, Tool>();
  const forbidden = new Map<string, string>();
  for (const tool of author === 'model' ? agent.offered : agent.tools.values()) {
    const reason = whyForbidden(tool, facts);
    if (reason) forbidden.set(tool.name, reason);
    else tools.set(tool.name, tool);
  }
  const { team = [], subAgents = team.length > 0 } = agent.definition;
  const agents = [...team.map(({ name }) => name), ...(subAgents && !only ? ['self'] : [])];
  const unavailable: PlanContext['unavailable'] = (name) => {
    const standIn = standInFor(agent, name);
    const refusal = standIn && whyForbidden(standIn, facts);
    // A caller's step fails or succeeds when its turn comes. A model should plan with what there is.
    return (
      standIn && {
        reason: refusal ?? 'it is unknown, or its MCP server is unavailable',
        mayCall: !refusal && author === 'caller',
      }
    );
  };
  return { tools, forbidden, unavailable, agents, inputs, author, kept, hasModel };
}

function whyForbidden(tool: Tool, { principal, only, dropped }: TaskFacts): string | undefined {
  const missing = missingPermissions(tool, principal);
  if (missing.length > 0) return `the task's principal lacks the permission ${missing.join(' and ')}`;
  if (only && !only.includes(tool.name)) return 'this sub-agent was not given it';
  return dropped?.includes(tool.name) ? 'it kept failing in this task' : undefined;
}

// What an agent does about an MCP server that has been down since its worker started, so that its tools are not known.

interface WithSources {
  tools: Map<string, Tool>;
  sources?: SourceLoader[];
}

type Unavailable = SourceLoader & { source: RemoteSource; outage: string };

/** The longest that a source may delay a task that perhaps doesn't need it. */
const startPatience = 5_000;
const anyArguments = { type: 'object' };

export function unavailableSources({ sources = [] }: Pick<WithSources, 'sources'>): Unavailable[] {
  return sources.filter((loader): loader is Unavailable => loader.outage !== undefined);
}

/** Called when a task starts. A source that was slow to fail is not waited for. */
export async function retrySources(agent: WithSources): Promise<void> {
  await Promise.all(
    unavailableSources(agent).map((loader) => loader.retry(loader.timeToFail < startPatience ? startPatience : 0)),
  );
}

/** Called when a call needs a tool that the agent lacks. */
export async function retrySourcesOf(agent: WithSources, name: string, signal: AbortSignal): Promise<void> {
  await Promise.all(possibleSources(agent, name).map((loader) => loader.retry(loader.source.startTimeout, signal)));
}

/**
 * Takes the place of a tool that an unavailable source may have. It sends nothing and fails, so the call gets the
 * retries, the fallback and the record that it would get if the server had gone down later.
 */
export function standInFor(agent: WithSources, name: string): Tool | undefined {
  const [first, ...others] = possibleSources(agent, name);
  if (!first) return undefined;
  const outages = [first, ...others].map(({ outage }) => outage).join('\n');
  return {
    name,
    description: 'Unavailable.',
    input: anyArguments,
    // A retry may reach the real tool, under the policy that the plan took from this one.
    untrusted: true,
    ...(others.length === 0 && first.source.optionsFor(name)),
    run() {
      throw new ToolError(outages);
    },
  };
}

/** For a model, which would otherwise take the missing tools for ones that the agent never had. */
export function describeUnavailable(agent: WithSources): string | undefined {
  const names = unavailableSources(agent).map(({ source }) => JSON.stringify(source.name));
  if (names.length === 0) return undefined;
  return `The tools of ${names.join(' and ')} are unavailable for now. If the work needs them, say that it can't be done now, and why.`;
}

function possibleSources(agent: WithSources, name: string): Unavailable[] {
  if (agent.tools.has(name)) return [];
  const possible = unavailableSources(agent).filter(({ source }) => source.optionsFor(name));
  const naming = possible.filter(({ source }) => source.named.includes(name));
  return naming.length > 0 ? naming : possible;
}
