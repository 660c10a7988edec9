import type { Principal } from '../../core/task.js';
import type { PlanContext } from '../plans/plan-context.js';
import { missingPermissions } from '../tools/permissions.js';
import type { Tool } from '../tools/tool.js';
import type { LoadedAgent } from './load-agent.js';
import { standInFor } from './unavailable-tools.js';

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
