export type { Agent } from './agents/agent.js';
export { defineAgent } from './agents/define-agent.js';
export { ToolError, YnuoError } from './core/errors.js';
export type { Limits } from './core/limits.js';
export type { Plan, Step, Template } from './core/plan.js';
export type { TaskResult } from './core/task.js';
export type { ModelConfig } from './model/config.js';
export { defineTool } from './tools/define-tool.js';
export type { Tool, ToolContext } from './tools/tool.js';
