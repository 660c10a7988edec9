import { named } from '../../platform/options.js';

/** A tool of the agent's, or its name. */
export type ToolOrName = string | { name: string };

export const toolOrName = named("a tool or a tool's name");

export function toolName(tool: ToolOrName): string {
  return typeof tool === 'string' ? tool : tool.name;
}
