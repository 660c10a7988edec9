import type { Agent } from '../../define/agents/agent.js';
import { contextKey } from '../../platform/digest.js';
import type { Owner } from '../../platform/store/owners.js';
import type { TaskRecord } from '../../platform/store/tasks.js';

export function isMemoryEnabled({ memory }: Agent, layer: 'notes' | 'templates'): boolean {
  return typeof memory === 'object' ? memory[layer] === true : memory === true;
}

export function ownerOf({ agent, principal, context }: TaskRecord): Owner {
  if (principal) return { agent, principal: principal.id };
  return Object.keys(context).length > 0 ? { agent, context: contextKey(context) } : { agent };
}
