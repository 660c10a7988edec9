// A task's log: each kind of event, and the data that it has.
import type { Deviation, PlanOrigin, ReplanCause } from './contracts/model-activities.js';
import type { Reason } from './errors.js';
import type { Json, JsonObject } from './json.js';
import type { StepStatus } from './plans/plan.js';
import type { StepKind } from './plans/step-kinds.js';
import type { Approval, Effect, Origin, TaskState, Wait, WorkOrder } from './task.js';

export interface PlanStep {
  id: string;
  kind: StepKind;
  label: string;
  needs: string[];
  goal?: string;
  forEach?: boolean;
  /** Its result has to pass `acceptance` or `assumes`, so the end of its call is not yet the end of the step. */
  checked?: boolean;
  /** The outside event that a wait step waits for. */
  event?: string;
  /** The step's status, where it is carried over from an earlier plan or task. */
  kept?: StepStatus;
}

export type DecisionRole =
  | 'planner'
  | 'replanner'
  | 'executor'
  | 'reflector'
  | 'reviewer'
  | 'judge'
  | 'finalizer'
  | 'observer'
  | 'router'
  | 'matcher'
  | 'memory';

/** What the model calls behind a decision took. */
export interface Spending {
  model?: string;
  modelCalls: number;
  inputTokens: number;
  cachedInputTokens?: number;
  outputTokens: number;
  cost?: number;
  latencyMs: number;
}

/** What an answer falls short of. */
export interface Shortfall {
  goal?: string;
  why: string;
}

/** The `data` of a `decision` event, whichever role decided. */
export interface DecisionData extends Spending {
  role: DecisionRole;
  by: 'rule' | 'model';
  /** The model's own words. Empty where it gave none, or a rule decided. */
  thought: string;
  /**
   * By role. Any role logs `fail` when its model gave nothing usable.
   * - planner: `direct`, `react`, `plan`, `team`, `ask`; replanner: `replan`, `give_up`
   * - executor: `call`, `answer`, `unusable_reply`; finalizer: `write_answer`, `rewrite_answer`
   * - judge: `accepted`, `refused`, `contradicts`; observer: `pass`, `fail`
   * - reflector: `retry`, `replan`, `ask`, `give_up`; reviewer: `continue`, `drop`, `replan`
   * - router: `shortlist`; matcher: `use_template`, `no_template`; memory: `note_preferences`
   */
  action: string;
  /** Abridged where `inputRef` has the whole. */
  input: JsonObject;
  inputRef?: string;
  /** In short, what the decision responds to. */
  observation: string;
  reason?: string;
  confidence?: number;
  /** The agent's. */
  version?: string;
  /** Where a model decided: the agent's instructions, masked. */
  instructionsRef?: string;
  item?: number;
  round?: number;
  /** For an answer: what the model, or a rule, says that it falls short of. */
  unmet?: Shortfall[];
}

/** The `data` of a `task` event. */
export interface TaskData {
  agent: string;
  goal: string;
  /** The steps that led here. The root task's path is empty. */
  path: string;
  /** In a session, the ID of the task's first message. Each later one has a `message` event. */
  messageId?: string;
  /** The agent's. */
  version?: string;
  template?: string;
  /** The inputs, or `inputRef` where they are large. */
  input?: Json;
  inputRef?: string;
}

/** The `data` of a `graph` event. A task's first is its plan, and each later one a revision. */
export interface GraphData {
  origin: PlanOrigin;
  cause?: ReplanCause;
  reason?: string;
  steps?: PlanStep[];
  /** In place of `steps` for a large plan. */
  stepsRef?: string;
}

/** The `data` of a `tool_call`, a `tool_result` and a `tool_outcome`. A large value is behind its `Ref`. */
export interface CallData {
  requestId: string;
  tool: string;
  effect: 'read' | 'write' | 'undo';
  attempt: number;
  item?: number;
  /** The principal's ID. */
  principal?: string | null;
  /** What led to the call. */
  decision?: string;
  /** In a `tool_call`. */
  origins?: Origin[];
  approvals?: Approval[];
  input?: Json;
  inputRef?: string;
  output?: Json;
  outputRef?: string;
  outcome?: string;
  durationMs?: number;
  error?: string;
}

/** The `data` of a `step` event. With `item`, it is about that item of a `forEach` step alone. */
export interface StepData {
  status: StepStatus;
  item?: number;
  /** Why it failed or was skipped. */
  code?: string;
  error?: string;
  output?: Json;
  outputRef?: string;
  untrusted?: boolean;
}

/** The `data` of a `progress` event: how a step stands, where its other events don't say. */
export interface ProgressData {
  status: StepStatus;
  error?: Reason;
  waitsFor?: string;
  /** `done` includes the `skipped` ones. */
  items?: { done: number; total: number; skipped: number };
}

export interface VerdictData {
  /** Of the request. It is absent where that has expired. */
  id?: string;
  by?: string | null;
  /** These are the call's, as the request showed them. */
  requestId?: string;
  tool?: string;
  input?: Json;
  inputRef?: string;
  origins?: Origin[];
  reason?: string;
  detail?: string;
  /** An answer, or an approver's arguments, unless it is large. */
  value?: Json;
}

export interface WaitData {
  id: string;
  kind: Wait['kind'];
  /** Absent in what 0.2.0 and earlier logged. */
  wait?: Wait;
}

/** The `data` of each kind of event. A later release may add kinds and fields. */
export interface EventData {
  task: TaskData;
  state: { from: TaskState; to: TaskState };
  /** The workflow was reset to this state and this revision of its plan. Its steps and requests follow. */
  reset: { to: TaskState; revision: number };
  graph: GraphData;
  plan: { origin?: PlanOrigin; revision?: number; added?: string[]; withdrawn?: string[] };
  replan: undefined;
  review: undefined;
  step: StepData;
  progress: ProgressData;
  deviation: Deviation;
  fallback: undefined;
  correction: { tool: string | null; from: Json; to: Json };
  order: Pick<WorkOrder, 'id' | 'agent' | 'status'> & Partial<WorkOrder>;
  tool_call: CallData;
  tool_result: CallData;
  tool_outcome: CallData;
  /** It has the call's values as far as they could be worked out. `path` leads to its sub-agent. */
  tool_refused: { tool: string; code: string; principal: string | null; path?: string } & Partial<
    Pick<CallData, 'requestId' | 'effect' | 'item' | 'origins' | 'input' | 'inputRef'>
  >;
  /** A step, or the output, that a rehearsal has left out. `path` leads to its sub-agent. */
  not_rehearsed: { path: string; item?: number; isOutput?: true };
  rollback: { requestId: string; status: Effect['status'] };
  decision: DecisionData;
  model: Omit<Spending, 'modelCalls'> & { role: string; purpose: string; finishReason: string | null };
  model_error: { code: string; model: string; failure: number };
  waiting: WaitData;
  /** A controller has heard of a sub-agent's request, and takes verdicts for it. */
  wait_relayed: Required<WaitData>;
  /** The request has another approver, or has been escalated. */
  wait_changed: Required<WaitData>;
  /** A halt or a key in doubt holds a call up. Without `reason`, none does any more. */
  blocked: { reason?: Reason };
  /** An operator has freed the `once` key of this write. */
  freed: { requestId: string; tool: string; by?: string; reason?: string };
  /** The request takes no verdict any more. `open` counts those of the task that still do. */
  wait_closed: { id: string; open: number };
  approved: VerdictData & { editedTool?: string };
  /**
   * A refusal of a call has a digest of its tool and arguments, and one of a plan the tools of its writes. A request
   * that is `withdrawn` was overtaken by a message, and nobody has refused it.
   */
  rejected: (VerdictData & { fingerprint?: string; planTools?: string[]; withdrawn?: true }) | undefined;
  answered: VerdictData;
  resolved: VerdictData;
  /** A command that is no verdict. `id` is a message's or an event's. */
  command: { command: string; by: string | null; reason?: string; rollback?: boolean; name?: string; id?: string };
  refused: { code: string };
  message: { id: string };
  event: { name: string; id?: string; value?: Json; valueRef?: string };
  template: { planned?: string };
  recall: { query: string; session: string[]; notes: string[] };
  memory: { tool: string; from: Json; to: Json };
  preferences: { topics: string[] };
  warning: { hook?: string; attempt?: number; requestId?: string; unmet?: string; busyModel?: string } | undefined;
}

export type EventType = keyof EventData;

/** With `Loose`, any field can be read before `type` has been checked. */
type DataOf<Type extends EventType, Loose> = undefined extends EventData[Type]
  ? { data?: (EventData[Type] extends undefined ? unknown : NonNullable<EventData[Type]>) & Loose }
  : { data: EventData[Type] & Loose };

/** What an event says, apart from where and when. */
export type EventBody<Types extends EventType = EventType, Loose = unknown> = {
  [Type in Types]: { type: Type; stepId?: string; message: string } & DataOf<Type, Loose>;
}[Types];

/** One entry of a task's log, which its sub-agents share. */
export type TaskEvent<Types extends EventType = EventType> = EventBody<Types, JsonObject> & {
  /** Pass it as `after` to resume. */
  position: number;
  at: string;
  taskId: string;
  /** Orders the events of one moment that the workflow made. They may reach the log in another order. */
  serial?: number;
};

/** The kinds that `status().record` shows. */
export const recordedTypes: readonly EventType[] = [
  ...(['state', 'reset', 'replan', 'refused', 'warning', 'blocked'] as const),
  ...(['approved', 'rejected', 'answered', 'resolved'] as const),
];
