import type { Agent } from './agent.js';

/** The agents, and the members of their teams at any depth. */
export function withTeams(agents: Agent[]): Agent[] {
  const everyone = new Set(agents);
  for (const { team = [] } of everyone) for (const member of team) everyone.add(member);
  return [...everyone];
}
