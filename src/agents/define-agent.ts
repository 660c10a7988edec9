import type { Schema } from '../tools/tool.js';
import type { Agent } from './agent.js';
import { checkAgents } from './check-agents.js';

/** Refuses a mistaken definition at once. */
export function defineAgent<Output extends Schema = Schema>(agent: Agent<Output>): Agent<Output> {
  checkAgents([agent]);
  return agent;
}
