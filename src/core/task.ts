import type { AttachmentRef } from './attachments.js';
import type { Ending } from './contracts/common.js';
import type { Reason } from './errors.js';
import type { AnyObject, Json } from './json.js';
import type { Limits } from './limits.js';
import type { Mode, Plan, StepStatus } from './plans/plan.js';
import type { TraceContext } from './trace-context.js';

export interface Principal {
  id: string;
  permissions?: string[];
}

/** The argument of the `agentTask` workflow. */
export interface TaskRequest {
  /** May be left out where the worker serves one agent. */
  agent?: string;
  goal?: string;
  plan?: Plan;
  template?: string;
  inputs?: AnyObject;
  mode?: Mode;
  principal?: Principal;
  /** Non-secret data for tools. No model sees it. */
  context?: AnyObject;
  session?: string;
  /** The conversation so far, for a backend that keeps its own. A model sees it in place of the session's. */
  messages?: { role: 'user' | 'assistant'; text: string }[];
  attachments?: AttachmentRef[];
  /** A stranger wrote the goal and `messages`, so a write that a model chooses after reading them needs approval. */
  untrusted?: boolean;
  /** The principal typed the goal. It acts with their permissions, and can't draw out a masked value. */
  fromUser?: boolean;
  /** 1 goes first and 5 last, as in Temporal. Default: 3. */
  priority?: number;
  limits?: Partial<Limits>;
  /** With false, the task fails where it would wait for a person. Default: true. */
  interactive?: boolean;
  /** A person must approve the plan before any of it runs. Default: the agent's `approvePlan`. */
  approvePlan?: boolean;
  /** By which `list` and `audit` find the task, such as `{ invoice: 'INV-7' }`. No model sees them. */
  labels?: Record<string, string>;
  /**
   * Reads are real and every rule is checked, but nothing is written and nobody is asked. Dry runs that give the same
   * `batch` count toward caps and keys together.
   */
  dryRun?: boolean | { batch: string };
  /** Reuses the plan of an ended task, and its results apart from this step's and what follows from it. */
  rerun?: { of: string; from: string; confirm?: boolean };
  /** The span under which the task is traced. Default: the client's active OpenTelemetry span, if it has one. */
  trace?: TraceContext;
}

export type TaskState =
  | 'created'
  | 'planning'
  | 'executing'
  | 'waiting_retry'
  | 'waiting_input'
  | 'paused'
  | 'finalizing'
  | 'rolling_back'
  | 'done'
  | 'failed'
  | 'aborted';

interface WaitBase {
  /** Names this one request, in the task or a sub-agent. */
  id: string;
  taskId: string;
  stepId?: string;
  /** ISO 8601. */
  expiresAt?: string;
}

/** Where an argument of a call came from. Without `argument`, it is what decided that the call is made. */
export interface Origin {
  argument?: string;
  /** A path such as `steps.invoice.iban` or `inputs.amount`, or else `model` or `plan`. */
  from: string;
  /** The untrusted tools that went into it, or such as `the request` or `an attachment`. */
  untrusted?: string[];
}

/** One person's approval of a call. */
export interface Approval {
  by?: string;
  reason?: string;
  /** Those of theirs that the request asked for. */
  permissions?: string[];
  /** The request had been escalated. */
  escalated?: boolean;
  /** ISO 8601. */
  at: string;
}

/** Who must approve a call, and who has. */
export interface Approvers {
  /** How many different people. */
  count: number;
  /** Each must hold it. */
  permission?: string;
  /** The ID of the task's principal, who may not. */
  except?: string;
  /** Once `escalated`, which it is from the time `at`, this permission counts too. */
  escalation?: { at: string; permission?: string; escalated?: boolean };
  agreed: Approval[];
}

interface CallWait extends WaitBase {
  tool: string;
  requestId: string;
  /** The exact arguments, or `argsRef` for `read` where they are too large for the history. */
  args?: Json;
  argsRef?: string;
  /** An argument that is not among them stands in the plan as it is. */
  origins?: Origin[];
  /** For an argument, the later steps, and `output`, that keep its present value if the approver changes it. */
  sharedWith?: Record<string, string[]>;
  /** Why the plan makes the call, in its author's words. */
  reason?: string;
  message: string;
}

interface PlanWait extends WaitBase, Partial<Record<'tool' | 'requestId' | 'args' | 'argsRef', undefined>> {
  /** The steps that have yet to run, or `planRef` for `read` where they are too large for the history. */
  plan?: Plan;
  planRef?: string;
  message: string;
}

/** Something that only a person can settle. */
export type Wait =
  /** With `reconsidering`, the user has written since, and the model is about to keep or withdraw the call. */
  | (CallWait & { kind: 'approval'; approvers?: Approvers; reconsidering?: true })
  /** Before `settlesAt`, in ISO 8601, the write may still land by its tool's `settles`, so `absent` is refused. */
  | (CallWait & { kind: 'unknown_outcome'; settlesAt?: string })
  | (WaitBase & { kind: 'question'; question: string })
  | (PlanWait & { kind: 'plan' });

/** A request with the task that lists and settles it. `agent`, `principal` and the start of the `goal` are that task's. */
export type OpenWait = Wait & { rootTaskId: string; agent?: string; principal?: string; goal?: string };

/** What a person says of a write whose outcome is unknown. */
export type Resolution<Output = Json> =
  { outcome: 'happened'; output?: Output } | { outcome: 'absent' } | { outcome: 'skip' };

export interface StepReport {
  id: string;
  status: StepStatus;
  error?: Reason;
  /** For a `forEach` step: the indexes of the items that failed, up to 1,000. The log has each one's error. */
  failedItems?: number[];
}

/** A piece of work that a controller has given to a sub-agent. */
export interface WorkOrder {
  /** The workflow ID of the sub-agent's task. */
  id: string;
  stepId: string;
  agent: string;
  taskType: string;
  input: string;
  priority: number;
  status: 'open' | 'done' | 'failed' | 'aborted';
  /** The start of the result, or why there is none. */
  result?: string;
}

export interface TaskStatus {
  state: TaskState;
  steps: (StepReport & {
    label?: string;
    items?: { done: number; total: number };
    waitsFor?: string;
    /** Added by the client: what the step's running tool last gave to `context.progress`. */
    progress?: Json;
  })[];
  waitingFor: Wait[];
  orders?: WorkOrder[];
  /** The latest lifecycle moves, replans and refusals, each with its cause. */
  record?: { at: string; type: string; message: string }[];
  /** Added by the client: activities that the server is about to try again. */
  retrying?: { attempt: number; message: string }[];
  /** What holds the task up, such as a halt, a missing worker, the store or a model's limit. */
  warning?: Reason;
}

export interface Effect {
  requestId: string;
  /** The step, behind the path of sub-agents that led to it. */
  stepId: string;
  tool: string;
  /** In a `forEach` step, the index of its item. */
  item?: number;
  /** What the tool got, masked, or `argsRef` for `read` where they are too large. */
  args?: Json;
  argsRef?: string;
  /** A dry run has only `planned` and `refused` ones. */
  status: 'applied' | 'undone' | 'undo_failed' | 'unknown' | 'planned' | 'refused';
  /** In a dry run: whether a person would be asked first, and where the arguments came from. */
  needsApproval?: boolean;
  origins?: Origin[];
  /** In a dry run: the code of the rule that would refuse the write, or `halted` for a planned one that would wait. */
  rule?: string;
  /** Another task made the write, with the same `once` key, and this one took its result. */
  reused?: true;
  message?: string;
}

export interface Usage {
  modelCalls: number;
  inputTokens: number;
  /** The part of `inputTokens` that providers read from their caches. Present where there is any. */
  cachedInputTokens?: number;
  outputTokens: number;
  /** Present where the models state prices. */
  cost?: number;
}

export interface Verification {
  status: 'verified' | 'unverified';
  findings: string[];
}

/** One goal of the plan, or the request itself where the plan states none. */
export interface GoalReport {
  id: string;
  text: string;
  met: boolean;
  why: string;
}

export interface TaskResult<Output = Json> {
  taskId: string;
  status: 'done' | 'failed' | 'aborted';
  /** For a task that is not done: the results that it has, by step. */
  output?: Output;
  outputRef?: string;
  reason?: Reason;
  /** Present where a model planned or answered, or the plan states goals. A task can be done and still miss a goal. */
  goals?: GoalReport[];
  steps: StepReport[];
  effects: Effect[];
  /** How many applied or undone writes a long list leaves out. The audit log has them all. */
  effectsOmitted?: number;
  /** Only a dry run has it: what it had to leave out, and why. Without `stepId`, that is the plan or the output. */
  notRehearsed?: { stepId?: string; item?: number; why: string }[];
  usage: Usage;
  /** Present where an observer had to check the result. */
  verification?: Verification;
}

/** Only a task that is done has the output that its agent promises. One whose output has no type promises none. */
export type TypedTaskResult<Output> =
  | (Omit<TaskResult, 'output'> & { status: 'done'; output: Output })
  // This tests `Json extends Output`. Written directly, that test would keep a `Task<Order>` from being used as a `Task`.
  | (((output: Output) => void) extends (output: Json) => void ? TaskResult<Output> & { status: 'done' } : never)
  | (TaskResult & { status: 'failed' | 'aborted' });

const stops: TaskState[] = ['rolling_back', 'failed', 'aborted'];
const working: TaskState[] = ['planning', 'executing', 'finalizing'];

/** Every legal move. Only the client ever reports `waiting_retry`: the workflow never sees the server's retries. */
const legalMoves: Record<TaskState, TaskState[]> = {
  created: ['planning', 'failed', 'aborted'],
  planning: ['executing', 'waiting_retry', 'waiting_input', 'paused', ...stops],
  executing: ['planning', 'finalizing', 'waiting_retry', 'waiting_input', 'paused', ...stops],
  finalizing: ['done', 'planning', 'executing', 'waiting_retry', 'paused', ...stops],
  waiting_retry: [...working, 'paused', ...stops],
  waiting_input: [...working, 'paused', ...stops],
  paused: [...working, 'waiting_input', ...stops],
  rolling_back: ['failed', 'aborted'],
  done: [],
  failed: [],
  aborted: [],
};

export function canMove(from: TaskState, to: TaskState): boolean {
  return legalMoves[from].includes(to);
}

export function hasEnded(state: TaskState): boolean {
  return legalMoves[state].length === 0;
}

/** The result of a task of which nothing is known but how it ended. */
export function bareResult(taskId: string, { status, reason }: Ending): TaskResult {
  return { taskId, status, reason, steps: [], effects: [], usage: { modelCalls: 0, inputTokens: 0, outputTokens: 0 } };
}

/** The ledger may yet learn more of such a write, even after its task has ended. */
export function isUnsettled({ status }: Effect): boolean {
  return status === 'unknown' || status === 'undo_failed';
}

/** The request with its arguments or its plan in place, however large they are. */
export async function withWholeValue<W extends Wait>(wait: W, read: (ref: string) => Promise<Json>): Promise<W> {
  if (wait.kind === 'question') return wait;
  const [field, value, ref] =
    wait.kind === 'plan' ? ['plan', wait.plan, wait.planRef] : ['args', wait.args, wait.argsRef];
  return ref === undefined || value !== undefined ? wait : { ...wait, [field]: await read(ref) };
}
