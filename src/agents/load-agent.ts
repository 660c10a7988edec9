import type { Template } from '../core/plan.js';
import type { Tool } from '../tools/tool.js';
import type { Agent } from './agent.js';

/** An agent with its tool sources asked and its template files read. */
export interface LoadedAgent {
  definition: Agent;
  /** By name, with the tools that only serve as a fallback. */
  tools: Map<string, Tool>;
  /** The tools that the agent lists. The same array for the worker's life, so indexes can be cached by it. */
  offered: Tool[];
  templates: Map<string, Template>;
}
