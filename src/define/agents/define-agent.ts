import type { JsonObject } from '../../core/json.js';
import type { Schema } from '../../platform/schemas/schema.js';
import type { Agent } from './agent.js';
import { checkAgents } from './check-agents.js';

/** Checks the definition, and throws at once if it is invalid. */
export function defineAgent<Output extends Schema = Schema, Input extends Schema = Schema>(
  agent: Agent<Output, Input, JsonObject>,
): Agent<Output, Input> {
  checkAgents([agent]);
  return agent;
}
