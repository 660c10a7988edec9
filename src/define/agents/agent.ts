import type { JsonObject } from '../../core/json.js';
import type { Limits } from '../../core/limits.js';
import type { Plan, Template } from '../../core/plans/plan.js';
import type { OpenWait, Principal, TypedTaskResult } from '../../core/task.js';
import type { EmbeddingModelSpec, ModelOption, ModelSpec } from '../../platform/model/config.js';
import type { RedactionOptions } from '../../platform/redaction/options.js';
import type { Schema } from '../../platform/schemas/schema.js';
import type { AgentCap, ApprovalContext, Awaitable, PolicyCall, PolicyDecision } from '../tools/rules.js';
import type { Parsed, Tool, ToolSource, Untyped } from '../tools/tool.js';

export interface Observer<Context = JsonObject> {
  /** What to be strict about, beyond the built-in checks. */
  instructions?: string;
  model?: ModelSpec | ((context: Context) => ModelSpec);
}

export interface HookContext<Context = JsonObject> {
  /** Stays the same when the hook runs again for this request or ending. Use it as the idempotency key. */
  requestId: string;
  /** The task of the agent that has the hook. */
  taskId: string;
  principal?: Principal;
  context: Context;
  /** Counts from 1. */
  attempt: number;
  /** Fires when the attempt has taken 30 s. */
  signal: AbortSignal;
}

/** `Context` is the type of a task's `context`. Without it, the agent takes any. */
export interface Agent<Output extends Schema = Schema, Input extends Schema = Schema, Context = Untyped> {
  name: string;
  /** What a controller is told about this agent. Default: the start of `instructions`. */
  description?: string;
  /** Such as a release or a commit. It is recorded with each decision, for the audit. */
  version?: string;
  /** A text, or a function that makes one from the task's `context`. */
  instructions?: string | ((context: Context) => string);
  tools?: (Tool<Untyped, Untyped, Context> | ToolSource)[];
  /** One model, or one for each role. Default: `YNUO_MODEL` at `OPENAI_BASE_URL`. */
  model?: ModelOption<Context>;
  /** For tool retrieval and memory. Default: `YNUO_EMBEDDING_MODEL`, else words alone. */
  embeddingModel?: EmbeddingModelSpec;
  limits?: Partial<Limits>;
  /** Templates or paths of template files; or plans by name. */
  templates?: (Template | string)[] | Record<string, Plan | string>;
  /** Long-term notes and learned templates. Default: neither. */
  memory?: boolean | { notes?: boolean; templates?: boolean };
  /** The sub-agents that this agent's plans may give work orders to. */
  team?: Agent<Schema, Schema, Context>[];
  /** Sub-agents of one task type can take over each other's orders. Default: the agent's name. */
  taskType?: string;
  /** Lets plans spawn temporary sub-agents with some of this agent's tools. Default: true with a team. */
  subAgents?: boolean;
  observer?: boolean | Observer<Context>;
  /** The schema of a task's `inputs`. */
  input?: Input;
  /** The schema of a task's output. */
  output?: Output;
  /** Whether completed writes are undone when a task fails or is aborted. Default: true. */
  rollback?: boolean;
  /** With false, a write that a model chose after reading untrusted content needs no approval. Default: true. */
  approveAfterUntrusted?: boolean;
  /** A person must approve the plan before any of it runs, and each revision that adds or changes a write. Default: false. */
  approvePlan?: boolean;
  /** Sees every call of the agent and its sub-agents, and can deny it or ask for approval. It can allow nothing. */
  policy?(call: PolicyCall, context: ApprovalContext<Context>): Awaitable<PolicyDecision> | Awaitable<void>;
  caps?: AgentCap<Context>[];
  /** Runs for each request to a person, also a sub-agent's. It is retried until it succeeds or the request is closed. */
  onWaiting?(wait: OpenWait, context: HookContext<Context>): unknown;
  /** Runs when a task has ended, however it did. It is retried for about a day. */
  onEnd?(result: TypedTaskResult<Parsed<Output>>, context: HookContext<Context>): unknown;
  /** `allowPrivate` lists the private origins that an attachment's URL may lead to, or is true for all. Default: none. */
  attachments?: { allowPrivate?: boolean | string[] };
  redact?: RedactionOptions;
  /** Where this agent's work orders go. Default: the controller's queue. */
  taskQueue?: string;
}
