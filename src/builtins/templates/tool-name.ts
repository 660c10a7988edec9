import { YnuoError } from '../../core/errors.js';

/** A tool of the agent's, or its name. */
export type ToolOrName = string | { name: string };

export function toolName(tool: ToolOrName | undefined, place: string): string {
  const name = typeof tool === 'string' ? tool : tool?.name;
  if (!name) throw new YnuoError('invalid_template', `${place} must be a tool or a tool's name.`);
  return name;
}
