// What `createClient` gives: its methods, and the types of their options.
import type { AttachmentInput } from '../core/attachments.js';
import type { AuditEntry, CallTrace } from '../core/contracts/audit.js';
import type { SendRequest, SessionKey, SessionMessage, SessionSummary } from '../core/conversation.js';
import type { AnyObject, Json, JsonObjectLike } from '../core/json.js';
import type { OpenWait, TaskRequest } from '../core/task.js';
import type { EraseResult, UsageTotals } from '../core/tenants.js';
import type { Agent } from '../define/agents/agent.js';
import type { Parsed, Unparsed } from '../define/tools/tool.js';
import type { Schema } from '../platform/schemas/schema.js';
import type { RuleControls } from './controls.js';
import type { TaskFilter, TaskSummary } from './lists/list-tasks.js';
import type { PointInTime } from './options/period.js';
import type { AuditOptions } from './reads/audit.js';
import type { Task } from './task/task.js';

export interface StartOptions<Output extends Schema = Schema>
  extends Omit<TaskRequest, 'agent' | 'rerun' | 'attachments'> {
  attachments?: AttachmentInput[];
  /** A name, or the agent itself, which then types `inputs`, `context` and the result. */
  agent?: string | Agent<Output>;
  /** Starting an ID again with the same request gives the same task. Default: a new one. */
  id?: string;
  taskQueue?: string;
}

export interface SessionOptions<Output extends Schema = Schema> extends Omit<SessionKey, 'agent'> {
  /** A name, or the agent itself. */
  agent?: string | Agent<Output>;
  taskQueue?: string;
}

export interface SendOptions<Output extends Schema = Schema>
  extends SessionOptions<Output>,
    Omit<SendRequest, 'agent' | 'attachments'> {
  attachments?: AttachmentInput[];
}

export interface ListOptions extends Omit<TaskFilter, 'agent'> {
  /** A name, or the agent itself. */
  agent?: string | Pick<Agent, 'name'>;
}

export interface UsageOptions extends Pick<ListOptions, 'principal' | 'agent' | 'taskQueue'> {
  /** Counts the tasks that started at this moment or later, and before `until`. */
  since?: PointInTime;
  until?: PointInTime;
}

export interface YnuoClient extends RuleControls {
  start<
    Output extends Schema = Schema,
    Input extends Schema = Schema,
    Context = unknown,
    GivenInputs = AnyObject,
    GivenContext = AnyObject,
  >(
    options: TypedRequest<StartOptions, Output, Context, GivenContext> & TypedInputs<Input, GivenInputs>,
  ): Promise<Task<Parsed<Output>>>;
  /** Gives a user's message to the session's open task, or else starts a task with it. */
  send<Output extends Schema = Schema, Context = unknown, GivenContext = AnyObject>(
    options: TypedRequest<SendOptions, Output, Context, GivenContext>,
  ): Promise<Task<Parsed<Output>>>;
  /** What was said in a session, oldest first. With `context`, a session without a principal must belong to that. */
  messages(options: SessionOptions & Pick<SendRequest, 'context'>): Promise<SessionMessage[]>;
  /** A principal's sessions, the latest first. Without a principal, those of `context`. `limit` is 100 by default. */
  sessions(
    options?: Omit<SessionOptions, 'session'> & Pick<SendRequest, 'context'> & { limit?: number },
  ): Promise<SessionSummary[]>;
  task<Output = Json>(id: string): Task<Output>;
  /** Tasks that have not been pruned, without the sub-agents' own. Open ones come first, then the latest. */
  list(options?: ListOptions): AsyncIterable<TaskSummary>;
  /** Attempts, refusals, verdicts, commands and halts, oldest first, for as long as the store keeps them. */
  audit(options?: AuditOptions): AsyncIterable<AuditEntry>;
  /** From one call to its request, its values' sources, its approvers, and the version, instructions and model behind it. */
  traceCall(requestId: string, options?: { taskQueue?: string }): Promise<CallTrace>;
  /** What tasks have spent, pruned ones too. A sub-agent's calls count for its root task, and for that task's agent. */
  usage(options?: UsageOptions): Promise<UsageTotals>;
  /** Removes all that the store and Temporal hold about the principal with this ID. Refuses while they have open tasks. */
  erase(options: { principal: string; taskQueue?: string }): Promise<EraseResult>;
  /** Every open request to a person, also those of sub-agents. `agent` is the root task's, and `principal` an ID. */
  waiting(options?: {
    agent?: string | Pick<Agent, 'name'>;
    principal?: string;
    taskQueue?: string;
  }): AsyncIterable<OpenWait>;
  close(): Promise<void>;
}

// The fields of a request that an agent types, where the request names the agent by its definition.

/** `Given` is the type of the caller's own `context`. Nothing checks a typed one at run time, so it is required. */
type TypedRequest<Options, Output extends Schema, Context, Given> = Omit<Options, 'agent' | 'context' | 'inputs'> & {
  agent?: string | Agent<Output, Schema, Context>;
} & (unknown extends Context ? { context?: JsonObjectLike<Given> } : { context: NoInfer<Context> & object });

/** A template's defaults may fill in what the request leaves out. */
type TypedInputs<Input extends Schema, Given> = {
  agent?: string | { name: string; input?: Input } | { name: string };
} & (
  | { inputs?: InputsFor<Input, Given, AsSent<Unparsed<Input>>> }
  | { template: string; inputs?: InputsFor<Input, Given, Partial<AsSent<Unparsed<Input>>>> }
);

/** A value whose keys are unknown, such as a parsed request body, is left to the schema's check at run time. */
type InputsFor<Input extends Schema, Given, Typed> =
  unknown extends Unparsed<Input>
    ? JsonObjectLike<Given>
    : string extends keyof Given
      ? JsonObjectLike<Given>
      : Typed & object;

/** A Date and a BigInt travel as text. */
type AsSent<T> = T extends Json
  ? T
  : T extends Date
    ? Date | string
    : T extends bigint
      ? string | number
      : unknown extends T
        ? T
        : { [Key in keyof T]: AsSent<T[Key]> };
