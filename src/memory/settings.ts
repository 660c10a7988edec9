import type { Agent } from '../agents/agent.js';
import type { Owner } from '../store/owners.js';
import type { TaskRecord } from '../store/tasks.js';

export function keeps({ memory }: Agent, layer: 'notes' | 'templates'): boolean {
  return typeof memory === 'object' ? memory[layer] === true : memory === true;
}

export function ownerOf({ agent, principal }: TaskRecord): Owner {
  return { agent, principal: principal?.id };
}
