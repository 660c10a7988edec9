// Agents for a rehearsal that has this process to itself.
import { defaultTaskQueue } from '../core/names.js';
import type { Agent } from '../define/agents/agent.js';
import { checkAgents, withTeams } from '../define/agents/define-agent.js';
import { type LoadedAgent, loadAgents } from '../define/agents/load-agent.js';
import type { Tool } from '../define/tools/tool.js';
import type { RedactionOptions } from '../platform/redaction/options.js';
import { minSecretLength } from '../platform/redaction/spans.js';

/** Copies agents and their teams. An agent in two teams stays one agent. */
export function copyAgents(agents: Agent[], change: (agent: Agent) => Partial<Agent>): Agent[] {
  const copies = new Map<Agent, Agent>();
  const copy = (agent: Agent): Agent => {
    const made = copies.get(agent) ?? { ...agent, team: agent.team?.map(copy), ...change(agent) };
    copies.set(agent, made);
    return made;
  };
  return agents.map(copy);
}

/** No member keeps its queue, where a real worker would take its orders, and a worker here would take real ones. */
export function onOneQueue(agents: Agent[]): Agent[] {
  checkAgents(agents);
  return copyAgents(agents, () => ({ taskQueue: undefined }));
}

export function loadForRehearsal(agents: Agent[]): Promise<Map<string, LoadedAgent>> {
  return loadAgents(onOneQueue(agents), { taskQueue: defaultTaskQueue });
}

/** A resource's turns are given out by a workflow, and a replay has no server. */
export function withoutResources(agents: Map<string, LoadedAgent>): Map<string, LoadedAgent> {
  const change = (agent: LoadedAgent): LoadedAgent => {
    const free = (tool: Tool): Tool => (tool.resource ? Object.create(tool, { resource: { value: undefined } }) : tool);
    const tools = new Map([...agent.tools].map(([name, tool]) => [name, free(tool)]));
    return { ...agent, tools, offered: agent.offered.map(({ name }) => tools.get(name) as Tool) };
  };
  return new Map([...agents].map(([name, agent]) => [name, change(agent)]));
}

/** The tools of an agent and of everyone in its teams. */
export function toolsWithin(agents: Map<string, LoadedAgent>, { definition }: LoadedAgent): Map<string, Tool> {
  // Of two tools with one name, the leader's counts.
  return new Map(
    withTeams([definition])
      .reverse()
      .flatMap(({ name }) => [...(agents.get(name)?.tools ?? [])]),
  );
}

/** What any of the agents would mask, and these credentials. */
export function redactionOf(agents: Map<string, LoadedAgent>, credentials: string[] = []): RedactionOptions {
  const all = [...agents.values()].map(({ definition }) => definition.redact ?? {});
  const secrets = [...all.flatMap(({ secrets = [] }) => secrets), ...credentials];
  return {
    secrets: secrets.filter((secret) => secret.length >= minSecretLength),
    patterns: all.flatMap(({ patterns = [] }) => patterns),
  };
}
