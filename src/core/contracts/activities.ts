// What workflows and activities say to each other. All of it is plain JSON, and small: it is kept in histories.
import type { Reason } from '../errors.js';
import type { Json } from '../json.js';
import type { Limits } from '../limits.js';
import type { AgentStep, GroupStep, WaitStep } from '../plans/plan.js';
import type { Taint } from '../plans/taint.js';
import type { Effect, TaskRequest, TaskResult, Wait } from '../task.js';
import type {
  AttemptResolution,
  CallOutcome,
  CallReply,
  CallRequest,
  PolicyQuestion,
  PolicyVerdict,
  ToolPolicy,
  UndoReply,
  Write,
} from './calls.js';
import type { Ending, ForStep, ForTask, Scope, Value } from './common.js';
import type { ErasureActivities } from './controls.js';
import type { ConversationActivities } from './conversation.js';
import type { ModelActivities, Planned, Progress } from './model-activities.js';
import type { Lineage, OrderCheck, PreparedOrder } from './orders.js';
import type { ReadName, RecordReads } from './record.js';
import type { EventActivities, SlotTicket } from './waits.js';

/** What the workflow needs to know of an agent. It is read once, so that editing the config never breaks a replay. */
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
  /** Only the frozen workflow reads this. The worker that rolls back decides. */
  rollback: boolean;
  observed: boolean;
  /** The agent keeps notes or templates, so the end of the task is worth learning from. */
  learns: boolean;
  /** The agent has `onWaiting`. That activity corrects it after a deploy. */
  announces?: boolean;
  dryRun?: true;
  /** The heartbeat timeout of the task's activities, in milliseconds, where it is not the default. */
  liveness?: number;
  /** Only what differs from a plain read, for the tools that the task may use. `callTool` corrects it after a deploy. */
  tools: [name: string, policy: ToolPolicy][];
}

/** Where a task ended, for a rerun. */
export interface TaskSnapshot extends Pick<Progress, 'steps' | 'goals' | 'output' | 'scope'> {
  needsAnswer: boolean;
  untrusted: boolean;
  /** Where the untrusted content went. Only a task that recorded its own ending says. */
  taint?: { plan?: Taint; steps: [id: string, taint: Taint][] };
  /** A model wrote the plan. */
  byModel?: boolean;
  /** Steps of a terminated task that completed, and whose results only its workflow had. */
  withoutResult?: string[];
}

export interface RerunPreview {
  /** The request that starts the rerun. */
  request: TaskRequest;
  /** Writes that are in force, or may be, and whose steps would run again. */
  repeats: Effect[];
}

/** `skipped` lists the items whose `when` is false. */
export type OpenedStep = { skip: true } | { skip: false; items?: number; skipped?: number[]; value?: Value };

/** `results` are those of the round that has ended, `value` is the group's own, and `index` that of the next item. */
export type Round =
  { skip: true } | { skip?: false; results?: Value; value: Value; index: number; total: number; isOver: boolean };

/** What the task's ending did about its writes. `kept` is for a failure that undoes nothing. */
export type WritesAtEnd = 'rolled_back' | 'kept' | 'ran_out';

export interface ExecutionActivities {
  /** Checks the request, records the task, and loads its plan where no model has to write one. */
  beginTask(input: {
    request: TaskRequest;
    firstRunId: string;
    startedAt: number;
    lineage?: Lineage;
    cronSchedule?: string;
    /** The ID of the message that is the goal. */
    messageId?: string;
    requestHash?: string;
    onlyIfRecorded?: boolean;
  }): Promise<
    ForTask & {
      root: string;
      profile: Profile;
      planned?: Planned;
      /** Why a dry run's plan was refused. It begins even so, to list the refused writes. */
      refusal?: Reason;
      sessionUntrusted?: boolean;
      isReset?: true;
    }
  >;
  /** Evaluates `when` and `forEach`. */
  openStep(input: ForStep): Promise<OpenedStep>;
  callTool(input: CallRequest): Promise<CallReply>;
  /** Refuses an approver's arguments where it can tell that the call would. */
  checkEdit(input: ForTask & { wait: Wait & { kind: 'approval' }; args: Json }): Promise<void>;
  /** Refuses a caller's replan where it can tell that the next step boundary would. */
  checkReplan(input: Progress & { plan?: unknown }): Promise<void>;
  /** Resolves a wait to a time, a question or the name of an event. */
  prepareWait(
    input: ForStep<WaitStep>,
  ): Promise<{ question?: string; event?: string; milliseconds?: number; until?: number }>;
  /** Joins the results of a `forEach` step, in order. */
  joinItems(input: ForTask & { stepId: string; items: number; scope: Scope }): Promise<Value>;
  /** Ends a group's round, if `started` items have been taken up, and finds the next. */
  nextRound(input: ForStep<GroupStep> & { members: string[]; started: number }): Promise<Round>;
  joinRounds(
    input: ForTask & { stepId: string; members: string[]; rounds: number; scope: Scope },
  ): Promise<[string, Value][]>;
  /** Stores a large answer, so that the workflow's state need not hold it. */
  saveValue(input: ForTask & { value: Json; waitId?: string }): Promise<Value>;
  /** Moves results out of the workflow's state, ahead of continue-as-new. */
  archiveValues(input: ForTask & { values: Record<string, Value> }): Promise<string>;
  /** Stores a work order for the first sub-agent that is not in `failed`. */
  prepareOrder(
    input: ForStep<AgentStep> & { path: string; failed: string[]; findings: string[] },
  ): Promise<PreparedOrder>;
  /** Looks at a sub-agent's task, and terminates it where no worker takes its work. */
  checkOrder(input: OrderCheck): Promise<Ending | null>;
  /** Checks a sub-agent's result against its schema and the step's rules. */
  acceptOrder(input: ForStep<AgentStep> & { agent: string; value: Value }): Promise<CallOutcome>;
  /** Queues the ticket with its resource's workflow. Safe to repeat. */
  requestSlot(input: { ticket: SlotTicket; isRepeat?: boolean }): Promise<void>;
  /** The writes of the task and its sub-agents that may or may not have happened. */
  listUnknownWrites(input: ForTask): Promise<Write[]>;
  /** Holds or frees the writes of the task and its sub-agents. `at` orders such changes. */
  /** Notes that the task waits for these, so that it is woken, and gives those that still stand. */
  checkObstacles(input: ForTask & { obstacles: string[] }): Promise<string[]>;
  /** For a sub-agent whose worker lacks its controller. `args` is an artifact. */
  askPolicy(input: PolicyQuestion): Promise<PolicyVerdict>;
  holdWrites(input: ForTask & { held: boolean; at: number }): Promise<void>;
  /** Records a person's resolution, or else asks the tool's `reconcile`. It sends nothing. */
  settleWrite(input: ForTask & { requestId: string; resolution?: AttemptResolution }): Promise<void>;
  /** A write in force that completed after `after`, during the rollback, or else the last one before `before`. */
  findLastQuestion(input: ForTask): Promise<number>;
  nextUndo(input: ForTask & { before?: number; after?: number }): Promise<Write | null>;
  undoWrite(input: ForTask & { requestId: string; slotUntil?: number }): Promise<UndoReply>;
  /** Notes that a write stays in force, because its undo could not be run or because it `isKept`. */
  abandonUndo(input: ForTask & { requestId: string; problem: string; isKept?: boolean }): Promise<void>;
  /** Keeps the plan and progress of a task that was taken over from an earlier release. */
  saveCheckpoint(input: ForTask & TaskSnapshot): Promise<void>;
  /** Only logs `entries`. */
  recordEvents(input: ForTask): Promise<void>;
  /** Keeps the plan and results for a rerun, and puts the task's result together. */
  closeTask(
    input: Progress & TaskSnapshot & { ending: Ending; writes?: WritesAtEnd },
  ): Promise<TaskResult & { hasEndHook?: boolean }>;
  /** The effects and usage of a task whose result could not be recorded. */
  readAftermath(input: { taskId: string }): Promise<Pick<TaskResult, 'effects' | 'effectsOmitted' | 'usage'> | null>;
  previewRerun(input: { taskId: string; from: string }): Promise<RerunPreview>;
  /** Temporal shows a workflow as Canceled only after a request from outside. */
  cancelTask(input: object): Promise<void>;
}

export type ServedActivity =
  ReadName | keyof ErasureActivities | 'previewRerun' | 'routeMessage' | 'uploadPiece' | 'onEnd' | 'askPolicy';

export type TaskActivities = ExecutionActivities &
  ModelActivities &
  ConversationActivities &
  EventActivities &
  HookActivities &
  RecordReads &
  ErasureActivities;

/** Activity types carry a prefix, so that they can share a worker with a user's own. */
export function activityType(name: string): string {
  return `ynuo.${name}`;
}

/** A task that never began has no record, so its request says whose it was. */
export type EndedTask = Partial<ForTask> &
  Pick<TaskRequest, 'agent' | 'principal' | 'context'> & { result: TaskResult };

export interface HookActivities {
  /** Returns false where the agent has no `onWaiting`. */
  onWaiting(input: ForTask & { wait: Wait }): Promise<boolean>;
  onEnd(input: EndedTask & { firstRunId: string; dryRun?: boolean }): Promise<void>;
}
