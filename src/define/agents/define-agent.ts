import type { Schema } from '../../platform/schemas/schema.js';
import type { Agent } from './agent.js';
import { checkAgents } from './check-agents.js';

/** Checks the definition, and throws at once if it is invalid. */
export function defineAgent<Output extends Schema = Schema>(agent: Agent<Output>): Agent<Output> {
  checkAgents([agent]);
  return agent;
}
