import type { Json, JsonObject } from '../json.js';
import type { StepStatus } from '../plan.js';
import type { StepKind } from '../step-kinds.js';
import type { PlanOrigin, ReplanCause } from './model-activities.js';

export interface PlanStep {
  id: string;
  kind: StepKind;
  label: string;
  needs: string[];
  goal?: string;
  forEach?: boolean;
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
  action: string;
  /** Abridged where `inputRef` has the whole. */
  input: JsonObject;
  inputRef?: string;
  /** In short, what the decision responds to. */
  observation: string;
  reason?: string;
  confidence?: number;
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
  template?: string;
  /** The template's inputs, or `inputRef` where they are large. */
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
