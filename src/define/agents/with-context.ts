import type { JsonParts } from '../../core/json-like.js';
import type { JsonSchema, Schema } from '../../platform/schemas/schema.js';
import { defineTool } from '../tools/define-tool.js';
import type { Tool, ToolDefinition } from '../tools/tool.js';
import type { Agent } from './agent.js';
import { defineAgent } from './define-agent.js';

/** `defineTool` and `defineAgent` for tasks whose `context` has this type. Only the compiler checks it. */
export function withContext<Context extends { [Key in keyof Context]: JsonParts<Context[Key]> }>(): {
  defineTool<Input extends Schema, Output extends Schema = JsonSchema>(
    tool: ToolDefinition<Input, Output, Context>,
  ): Tool<Input, Output, Context>;
  defineAgent<Output extends Schema = Schema, Input extends Schema = Schema>(
    agent: Agent<Output, Input, Context>,
  ): Agent<Output, Input, Context>;
} {
  return { defineTool, defineAgent } as never;
}
