import type { Reason } from '../errors.js';
import type { Json } from '../json.js';
import type { InstructionStep, Mode, Plan, Step, StepStatus } from '../plans/plan.js';
import type { Taint } from '../plans/taint.js';
import type { StepReport } from '../task.js';
import type { CallOutcome } from './calls.js';
import type { Ending, ForStep, ForTask, Positioned, Scope, Value } from './common.js';

/** The planner's analysis of the goal. */
export interface Brief {
  summary: string;
  goals: string[];
  constraints: string[];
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
  /** In place of a large answer. */
  stored?: Value;
}

/** What every model role may be told besides the task's record. */
export interface Background {
  brief?: Brief;
  answers: Answer[];
  /** Tools that kept failing, and are no longer offered. */
  droppedTools: string[];
  /** When the workflow asked, which is the same in a retry. */
  now?: number;
}

export interface Deviation {
  stepId?: string;
  cause: string;
  impact: string;
  fix: string;
}

/** Who wrote a plan. `mode` is the single step of `direct` and `react`. */
export type PlanOrigin = 'caller' | 'template' | 'learned' | 'model' | 'mode';

/** How many of the messages that reached the task in mid-course a model had been shown. */
export interface MessagesSeen {
  messagesSeen?: number;
}

export interface Planned extends MessagesSeen {
  plan: Plan;
  origin: PlanOrigin;
  brief?: Brief;
  /** The plan's output is material, from which the finalizer writes the answer. */
  needsAnswer?: boolean;
  /** The plan goes only as far as it can without results. Once its steps have ended, it is continued. */
  partial?: boolean;
  /** The plan as a person is shown it, where one must approve it. */
  toApprove?: Value;
  /** For `learned`: the template's ID. */
  template?: string;
  /** For a rerun: the steps that keep their results, and the archive that holds those. */
  reused?: {
    steps: StepReport[];
    archive: string;
    untrusted: boolean;
    taint?: { plan?: Taint; steps: [string, Taint][] };
    byModel?: boolean;
  };
}

/** A step as a model role is told of it. */
export interface StepProgress {
  step: Step;
  status: StepStatus;
  error?: Reason;
  /** The step is unfinished but has sent something, so its ID can't go to other work. */
  sent?: boolean;
  /** How many rounds of a group have ended. */
  rounds?: number;
  /** The step did not finish, and a revised plan went on without it. */
  replaced?: boolean;
  failedItems?: number[];
  /** It had ended when the plan was last revised. */
  seen?: boolean;
}

export interface Progress extends ForTask {
  steps: StepProgress[];
  goals?: Plan['goals'];
  output?: Json;
  scope: Scope;
  background: Background;
  deviations: Deviation[];
}

export type ReplanCause = 'signal' | 'failure' | 'assumption' | 'overrun' | 'continue' | 'message';

export type Revision = Pick<Planned, 'plan' | 'needsAnswer' | 'partial' | 'messagesSeen' | 'toApprove'>;

export type Judgement = { verdict: 'accepted' } | { verdict: 'refused' | 'contradicts'; message: string };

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

export type Turn = { turn: string } & MessagesSeen &
  (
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

/** The activities in which a model decides. Each fails without a retry, with a `Reason`, when it cannot. */
export interface ModelActivities {
  /** Parses the goal, chooses the mode and plans. */
  planTask(
    input: ForTask & Positioned & { background: Background; mayAsk: boolean },
  ): Promise<({ kind: 'planned' } & Planned) | { kind: 'question'; question: string }>;
  /** Returns the steps that replace the unfinished ones. With `plan`, it checks that one and needs no model. */
  revisePlan(
    input: Progress & Positioned & { cause: ReplanCause; reason: string; plan?: unknown; unapproved?: boolean },
  ): Promise<Revision>;
  takeTurn(input: TurnRequest): Promise<Turn>;
  /** Judges a result against the step's criterion in words, and its assumptions. */
  judgeResult(input: ForStep & Positioned & { value: Value }): Promise<Judgement>;
  reflect(input: ReflectRequest): Promise<Reflection>;
  /** Asks whether the plan still heads for the goal. It may drop pending steps, or name a cause to replan. */
  reviewProgress(
    input: Progress & Positioned,
  ): Promise<{ drop: string[]; replan?: { cause: ReplanCause; reason: string }; deviation?: Deviation }>;
  /** Gives the task's output: the plan's, or an answer written from it. Enforces the agent's `output` schema. */
  writeAnswer(
    input: Progress &
      Positioned & { needsAnswer: boolean; byModel?: boolean; redo?: { answer: Value; findings: string[] } },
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
