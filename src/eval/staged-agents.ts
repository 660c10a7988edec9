import type { JsonObject } from '../core/json.js';
import { defaultTaskQueue } from '../core/names.js';
import type { Agent } from '../define/agents/agent.js';
import { checkAgents } from '../define/agents/check-agents.js';
import { type LoadedAgent, loadAgents } from '../define/agents/load-agent.js';
import { type Role, resolveEmbeddingModel, resolveModel } from '../platform/model/config.js';
import type { StagedTools } from './staged-tools.js';
import type { Tape } from './tape.js';

const roles: Role[] = ['planner', 'executor', 'reflector', 'observer'];

/** Copies agents and their teams. An agent in two teams stays one agent. */
function copyAgents(agents: Agent[], change: (agent: Agent) => Partial<Agent>): Agent[] {
  const copies = new Map<Agent, Agent>();
  const copy = (agent: Agent): Agent => {
    const made = copies.get(agent) ?? { ...agent, team: agent.team?.map(copy), ...change(agent) };
    copies.set(agent, made);
    return made;
  };
  return agents.map(copy);
}

/** Loads agents once for all runs. No member keeps its queue, where a real worker would take its orders. */
export function loadForEvaluation(agents: Agent[]): Promise<Map<string, LoadedAgent>> {
  checkAgents(agents);
  return loadAgents(
    copyAgents(agents, () => ({ taskQueue: undefined })),
    { taskQueue: defaultTaskQueue },
  );
}

/** An agent and its team as one run has them: with the run's tools, and with models that answer through its tape. */
export function stageAgent(
  agents: Map<string, LoadedAgent>,
  { definition }: LoadedAgent,
  { tools, tape, context }: { tools: StagedTools; tape: Tape; context: JsonObject },
): Agent[] {
  return copyAgents([definition], ({ name, model, observer, embeddingModel }) => {
    const observerModel = typeof observer === 'object' ? observer.model : undefined;
    const byRole = roles.map((role) => {
      const option = role === 'observer' ? (observerModel ?? model) : model;
      return [role, tape.model(`${name}/${role}`, () => resolveModel(option, role, context))];
    });
    return {
      tools: agents.get(name)?.offered.map((tool) => tools.stage(tool)),
      model: Object.fromEntries(byRole),
      observer: typeof observer === 'object' ? { ...observer, model: undefined } : observer,
      embeddingModel: tape.model(`${name}/embedding`, () => resolveEmbeddingModel(embeddingModel)),
    };
  });
}
