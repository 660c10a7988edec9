// An AI SDK tool's description may depend on the task's context.
import type { JsonObject } from '../../core/json.js';
import type { Tool } from './tool.js';

type Describer = (context: JsonObject) => string;

// A symbol key survives a spread of the tool, and another copy of this module finds it too.
const describerKey = Symbol.for('ynuo.describer');

export function withDescriber(tool: Tool, describer: Describer): Tool {
  return Object.assign({ [describerKey]: describer }, tool);
}

/** The tool as the model of a task with this context is told of it. */
export function describedFor(tool: Tool & { [describerKey]?: Describer }, context: JsonObject): Tool {
  const describer = tool[describerKey];
  return describer ? { ...tool, description: describer(context) } : tool;
}
