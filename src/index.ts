export type { Attachment } from './core/attachments.js';
export { type Reason, ToolError, YnuoError } from './core/errors.js';
export type { Json, JsonObject } from './core/json.js';
export type { Limits } from './core/limits.js';
export type { AcceptanceRules, Duration, Mode, Plan, Step, Template } from './core/plans/plan.js';
export type { Approval, OpenWait, Principal, TaskResult } from './core/task.js';
export type { Agent, HookContext } from './define/agents/agent.js';
export { defineAgent, withContext } from './define/agents/define-agent.js';
export { defineTool } from './define/tools/define-tool.js';
export type {
  AgentCap,
  ApprovalContext,
  ApprovalRule,
  Cap,
  PolicyCall,
  PolicyDecision,
  RuleKey,
  Sources,
} from './define/tools/rules.js';
export type {
  FullToolContext,
  Reconciled,
  Tool,
  ToolContext,
  ToolDefinition,
  ToolSource,
} from './define/tools/tool.js';
export type { ModelConfig, ProviderConfig } from './platform/model/config.js';
export type { JsonSchema, Schema } from './platform/schemas/schema.js';
