// What workflows and activities say to each other. All of it is plain JSON, and small: it is kept in histories.
import type { Reason } from './errors.js';
import type { Json, JsonObject } from './json.js';
import type { Limits } from './limits.js';
import type { AgentStep, InstructionStep, Mode, Plan, Step, StepStatus, WaitStep } from './plan.js';
import type { Effect, Resolution, StepReport, TaskEvent, TaskRequest, TaskResult, Verification } from './task.js';

/** A small value itself, or the reference of the artifact that holds a large one. */
export type Value = { inline: Json } | { ref: string; bytes: number };

/** The results that an activity may need. One that is missing from `values` is in an archive, or was never made. */
export interface Scope {
  /** Keyed by `resultKey`. */
  values: Record<string, Value>;
  archives?: string[];
}

export function resultKey(stepId: string, item?: number): string {
  return item === undefined ? `steps.${stepId}` : `steps.${stepId}[${item}]`;
}

export interface ForTask {
  /** The key of the task's record in the store. */
  task: string;
  /** Entries of the workflow's own that ride along, to be logged first. */
  entries?: LogEntry[];
}

/** One step, or one item of a `forEach` step, with the results that the step needs. */
export interface ForStep<S extends Step = Step> extends ForTask {
  step: S;
  item?: number;
  scope: Scope;
}

/** Tells one model decision from the task's others, so that a retry or reset finds its record. */
export interface Positioned {
  position: string;
}

/** What parsing made of the goal. */
export interface Brief {
  taskType: string;
  summary: string;
  goals: string[];
  constraints: string[];
  requiredContext: string[];
  mode: Mode;
  /** Why that mode. */
  reason: string;
  estimatedSteps?: number;
  /** The caller named the mode, so nothing was parsed. */
  named?: boolean;
  /** A program consumes the result, so an observer checks it. */
  observed?: boolean;
}

export interface Answer {
  question: string;
  answer: Json;
}

/** What every model role may be told besides the task's record. */
export interface Background {
  brief?: Brief;
  answers: Answer[];
  /** Tools that kept failing, and are no longer offered. */
  droppedTools: string[];
}

export interface Deviation {
  stepId?: string;
  cause: string;
  impact: string;
  fix: string;
}

export interface Budget {
  /** The task that the budget covers, with its sub-agents. */
  path: string;
  maxTokens?: number;
  maxCost?: number;
}

/** What a controller hands down with a work order. */
export interface Lineage {
  parentId: string;
  /** The key of the controller's record, from which the executor inherits. */
  parent: string;
  /** The steps that led here, each closed by a slash. The root task's path is empty. */
  path: string;
  /** The artifact with the order's instruction, inputs and notes. */
  order: string;
  untrusted?: boolean;
}

export interface WorkOrderInput {
  goal: string;
  inputs?: JsonObject;
  /** For a temporary sub-agent: the only tools that it may use. */
  tools?: string[];
  /** The path of all orders of this step, this one's earlier executors included. */
  stepPath: string;
  /** Writes that earlier executors of this order made. */
  writesDone: { tool: string; args: Json; output: Json }[];
  /** An observer's findings on an earlier result. */
  findings: string[];
}

/** What the workflow needs to know of an agent, read once so that editing the config never breaks a replay. */
export interface Profile {
  agent: string;
  /** The start of the goal, for the Temporal UI. */
  goal: string;
  principal?: string;
  /** The namespace has Ynuo's search attributes. */
  searchable: boolean;
  limits: Limits;
  /** Milliseconds since the epoch. */
  deadline?: number;
  hasModel: boolean;
  rollback: boolean;
  observed: boolean;
  /** The agent keeps notes, templates or a session, so the end of the task is worth learning from. */
  learns: boolean;
  /** Only what differs from a plain read, for the tools that the task may use. */
  tools: [name: string, policy: ToolPolicy][];
}

export interface ToolPolicy {
  write?: boolean;
  untrusted?: boolean;
  fallback?: string;
  /** `timeout` is the tool's, in milliseconds. */
  resource?: { name: string; limit: number; timeout: number };
}

/** Who wrote a plan. `mode` is the single step of `direct` and `react`. */
export type PlanOrigin = 'caller' | 'template' | 'learned' | 'model' | 'mode';

export interface Planned {
  plan: Plan;
  origin: PlanOrigin;
  brief?: Brief;
  /** The plan's output is material, from which the finalizer writes the answer. */
  needsAnswer?: boolean;
  /** For `learned`: the template's ID. */
  template?: string;
  /** For a rerun: the steps that keep their results, and the archive that holds those. */
  reused?: { steps: StepReport[]; archive: string; untrusted: boolean };
}

/** A step as a model role is told of it. */
export interface StepProgress {
  step: Step;
  status: StepStatus;
  error?: Reason;
  /** The step is unfinished but has sent something, so its ID can't go to other work. */
  sent?: boolean;
  /** The step did not finish, and a revised plan went on without it. */
  replaced?: boolean;
}

export interface Progress extends ForTask {
  steps: StepProgress[];
  goals?: Plan['goals'];
  output?: Json;
  scope: Scope;
  background: Background;
  deviations: Deviation[];
}

export type ReplanCause = 'signal' | 'failure' | 'assumption' | 'overrun';

export interface CallRequest extends ForStep {
  tool: string;
  /** Arguments that a model chose. Without them, the step's own are resolved. */
  args?: Value;
  /** The ReAct round and call index, or the number of the repair. Empty for a tool step's first call. */
  position: string;
  /** Who or what led to this call, for the audit log. */
  decision: string;
  /** The call's result is the step's, so the step's acceptance rules apply. */
  final?: boolean;
  /** Fingerprints of calls that failed as wrong, which must not be sent again. */
  wrongCalls?: string[];
  /** The step comes from a revised plan, and must not repeat a write by accident. */
  revised?: boolean;
  /** A model chose this call after reading untrusted content. */
  afterUntrusted?: boolean;
  /** The request ID that a person approved. */
  approved?: string;
  resolution?: Resolution & { attempt: number };
  /** The tool whose failure led to this fallback. */
  fallbackFor?: string;
  /** When the call's slot of a resource goes to another. */
  slotUntil?: number;
}

export interface CallFailure {
  kind: 'failed';
  reason: Reason;
  /** Sending the same call again would fail again. Otherwise it didn't get through. */
  wrong: boolean;
  /** The write happened, though its result was refused. */
  applied?: boolean;
  fingerprint?: string;
}

export type CallOutcome = { kind: 'ok'; value: Value } | CallFailure;

export type CallReply =
  | CallOutcome
  | { kind: 'slot_expired' }
  | {
      kind: 'approval' | 'unknown_outcome';
      requestId: string;
      fingerprint: string;
      attempt: number;
      args: Value;
      message: string;
    };

export interface TurnRequest extends ForStep<InstructionStep>, Positioned {
  background: Background;
  /** Counts from 0. */
  round: number;
  /** The artifact of the previous turn, which links to those before it. */
  previous?: string;
  /** The outcomes of the previous turn's calls, in their order. */
  outcomes: CallOutcome[];
  /** Deviations that the model has not seen yet: why its last answer was refused, or what reflection found. */
  deviations: Deviation[];
  /** The step's answer is the task's output, so it is streamed and must fit the agent's `output` schema. */
  isAnswer: boolean;
}

export type Turn = { turn: string } & (
  | /** `calls` is empty where the turn dealt with the reply itself, as with paging or an unreadable reply. */
  { kind: 'calls'; calls: { tool: string; args: Value }[] }
  | { kind: 'answer'; value: Value }
  | { kind: 'failed'; reason: Reason }
);

export interface ReflectRequest extends ForStep, Positioned {
  background: Background;
  /** `repair` only corrects the arguments of a call. `process` may choose any way on. */
  depth: 'repair' | 'process';
  trouble: Reason;
  /** The call that failed. Without `args`, they were the step's own. */
  call?: { tool: string; args?: Value };
  deviations: Deviation[];
  /** A write of this step has happened, so it must not be tried in another form. */
  applied?: boolean;
  mayAsk: boolean;
}

export type Reflection = { deviation: Deviation } & (
  | /** Other arguments or another tool. An instruction step gets no `call`: it goes on, and sees the deviation. */
  { action: 'retry'; call?: { tool: string; args: Value } }
  | { action: 'replan' }
  | { action: 'ask'; question: string }
  | { action: 'give_up' }
);

export interface Executor {
  agent: string;
  taskType: string;
  taskQueue: string;
}

export interface PreparedOrder extends Executor {
  /** The artifact with its `WorkOrderInput`. */
  order: string;
  summary: string;
  /** How many other executors could take it over. */
  alternatives: number;
}

export interface LockTicket {
  /** Unique to one call's wait for a slot. */
  id: string;
  /** The workflow to signal. */
  taskId: string;
  /** The root task, among which slots are shared fairly. */
  owner: string;
  resource: string;
  limit: number;
  /** 1 goes first and 5 last. */
  priority: number;
  /** A read may be asked to give its slot up. */
  preemptible: boolean;
  /** Milliseconds after which the slot comes back, even from a holder that is never heard from again. */
  lease: number;
}

/** The payload of the `lock` signal, from a resource's workflow to a task. */
export interface LockNotice {
  ticket: string;
  resource: string;
  notice: 'granted' | 'preempted';
  /** The end of the lease. */
  until: number;
}

export interface LogEntry {
  /** An entry is logged once, however often its activity runs. */
  key: string;
  /** Milliseconds since the epoch. Default: now. */
  at?: number;
  stepId?: string;
  type: string;
  message: string;
  data?: JsonObject;
}

export interface Ending {
  status: TaskResult['status'];
  reason?: Reason;
  output?: Value;
  verification?: Verification;
}

/** The activities in which a model decides. Each fails without a retry, with a `Reason`, when it cannot. */
export interface JudgementActivities {
  /** Parses the goal, chooses the mode and plans. */
  planTask(
    input: ForTask & Positioned & { background: Background; mayAsk: boolean },
  ): Promise<({ kind: 'planned' } & Planned) | { kind: 'question'; question: string }>;
  /** Returns the steps that replace the unfinished ones. With `plan`, it checks that one and needs no model. */
  revisePlan(
    input: Progress & Positioned & { cause: ReplanCause; reason: string; plan?: unknown },
  ): Promise<{ plan: Plan; needsAnswer?: boolean }>;
  takeTurn(input: TurnRequest): Promise<Turn>;
  /** Judges a result against the step's criterion in words, and its assumptions. */
  judgeResult(
    input: ForStep & Positioned & { value: Value },
  ): Promise<{ verdict: 'accepted' } | { verdict: 'refused' | 'contradicts'; message: string }>;
  reflect(input: ReflectRequest): Promise<Reflection>;
  /** Asks whether the plan still heads for the goal. It may drop pending steps, or name a cause to replan. */
  reviewProgress(
    input: Progress & Positioned,
  ): Promise<{ drop: string[]; replan?: { cause: ReplanCause; reason: string }; deviation?: Deviation }>;
  /** Gives the task's output: the plan's, or an answer written from it. Enforces the agent's `output` schema. */
  writeAnswer(
    input: Progress & Positioned & { needsAnswer: boolean; redo?: { answer: Value; findings: string[] } },
  ): Promise<Value>;
  /** Checks a result against the tool results under `path`. With `order`, that artifact is the request. */
  observe(
    input: ForTask & Positioned & { value: Value; path: string; order?: string; answers: Answer[] },
  ): Promise<{ findings: string[] }>;
  /** Keeps what an ended task taught: the session's turn, notes and templates. */
  learn(
    input: Progress & {
      needsAnswer: boolean;
      ending: Ending;
      origin?: PlanOrigin;
      template?: string;
      revisions: number;
      untrusted: boolean;
    },
  ): Promise<void>;
}

export interface Write {
  requestId: string;
  stepId: string;
  tool: string;
  taskQueue: string;
  /** Orders writes by completion. */
  sequence: number;
  resource?: ToolPolicy['resource'];
}

export interface RerunPreview {
  /** The request that starts the rerun. */
  request: TaskRequest;
  /** Writes that are in force, or may be, and whose steps would run again. */
  repeats: Effect[];
}

export interface ExecutionActivities {
  /** Checks the request, records the task, and loads its plan where no model has to write one. */
  beginTask(input: {
    request: TaskRequest;
    firstRunId: string;
    startedAt: number;
    lineage?: Lineage;
  }): Promise<ForTask & { root: string; profile: Profile; planned?: Planned }>;
  /** Evaluates `when` and `forEach`. `skipped` lists the items whose `when` is false. */
  openStep(input: ForStep): Promise<{ skip: true } | { skip: false; items?: number; skipped?: number[] }>;
  callTool(input: CallRequest): Promise<CallReply>;
  /** Resolves a wait to a duration or a question. */
  prepareWait(input: ForStep<WaitStep>): Promise<{ question?: string; milliseconds?: number; until?: number }>;
  /** Joins the results of a `forEach` step, in order. */
  joinItems(input: ForTask & { stepId: string; items: number; scope: Scope }): Promise<Value>;
  /** Moves results out of the workflow's state, ahead of continue-as-new. */
  archiveValues(input: ForTask & { values: Record<string, Value> }): Promise<string>;
  /** Stores a work order for the first executor that is not in `failed`. */
  prepareOrder(
    input: ForStep<AgentStep> & { path: string; failed: string[]; findings: string[] },
  ): Promise<PreparedOrder>;
  /** Looks at an executor's task. Terminates it where no worker has served its queue for `unservedFor` milliseconds. */
  checkOrder(input: { workflowId: string; taskQueue: string; unservedFor?: number }): Promise<Ending | null>;
  /** Checks an executor's result against its schema and the step's rules. */
  acceptOrder(input: ForStep<AgentStep> & { agent: string; value: Value }): Promise<CallOutcome>;
  /** Queues the ticket with its resource's workflow. Safe to repeat. */
  requestSlot(input: { ticket: LockTicket }): Promise<void>;
  /** The writes of the task and its sub-agents that may or may not have happened. */
  listUnknownWrites(input: ForTask): Promise<Write[]>;
  /** Asks the tool's `reconcile`, and sends nothing. */
  settleWrite(input: ForTask & { requestId: string }): Promise<void>;
  /** The write in force that completed last before `before`. */
  nextUndo(input: ForTask & { before?: number }): Promise<Write | null>;
  undoWrite(input: ForTask & { requestId: string; slotUntil?: number }): Promise<{ kind: 'settled' | 'slot_expired' }>;
  /** Notes that a write stays in force, because its undo could not be run. */
  abandonUndo(input: ForTask & { requestId: string; problem: string }): Promise<void>;
  /** Does nothing but carry `entries`. */
  recordEvents(input: ForTask): Promise<void>;
  /** Keeps the plan and results for a rerun, and puts the task's result together. */
  closeTask(input: Progress & { ending: Ending; needsAnswer: boolean; untrusted: boolean }): Promise<TaskResult>;
  /** A page of the task's log. It waits a moment for news. */
  readEvents(input: { taskId: string; after: number; wait: boolean }): Promise<TaskEvent[]>;
  /** A piece of an artifact's JSON text. */
  readArtifact(input: { taskId: string; ref: string; offset: number }): Promise<{ text: string; more: boolean }>;
  /** What the store knows of a task that was terminated, and so left no result. */
  readAftermath(input: { taskId: string }): Promise<Pick<TaskResult, 'effects' | 'effectsOmitted' | 'usage'> | null>;
  previewRerun(input: { taskId: string; from: string }): Promise<RerunPreview>;
  /** Temporal shows a workflow as Canceled only after a request from outside. */
  cancelTask(input: object): Promise<void>;
}

export type ServedActivity = 'readEvents' | 'readArtifact' | 'previewRerun' | 'readAftermath';

export type TaskActivities = ExecutionActivities & JudgementActivities;

/** Activity types carry a prefix, so that they can share a worker with a user's own. */
export function activityType(name: string): string {
  return `ynuo.${name}`;
}
