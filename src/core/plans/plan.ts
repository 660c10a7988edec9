import type { AnyObject, Json, JsonObject } from '../json.js';

/** Milliseconds, or text such as `'30s'` or `'2 days'`. */
export type Duration = string | number;

export type Mode = 'direct' | 'react' | 'plan' | 'team';

export interface Goal {
  id: string;
  text: string;
}

/** What a step's result must satisfy. Only `criterion` needs a model. */
export interface AcceptanceRules {
  notEmpty?: boolean;
  /** The allowed values of the result's `status` field. */
  status?: string | number | (string | number)[];
  /** Paths of fields that must be present and not null. */
  required?: string[];
  /** Characters of a text, or items of a list. */
  minLength?: number;
  maxLength?: number;
  contains?: string | string[];
  /** No HTML tags, template braces or reasoning tags left in the text. */
  noMarkup?: boolean;
  criterion?: string;
}

interface StepBase {
  id: string;
  goal?: string;
  name?: string;
  requires?: string[];
  produces?: string;
  /** Rules, or a criterion in words. */
  acceptance?: AcceptanceRules | string;
  /** What the plan takes for granted about this step's result: a comparison as in `when`, or words. */
  assumes?: string | string[];
  expectedDuration?: Duration;
  /** Among steps that are ready, 1 starts first and 5 last. Default: 3. */
  priority?: number;
  /** A reference to a list, or a list. */
  forEach?: string | (Json | AnyObject)[];
  /** Each item of `forEach` starts only once the one before has ended. */
  inOrder?: boolean;
  when?: string | boolean;
  /** `fail` leaves room for repair and a replan, and `stop` ends the task at once. Default: `'fail'`. */
  onError?: 'fail' | 'continue' | 'stop';
  /** States that repeating a write which the task has already made is meant. */
  repeat?: boolean;
  /** Why the step is taken, in a few words. An approver is shown them. */
  reason?: string;
  /** The group that the step is in. The check sets it. */
  group?: string;
}

export interface ToolStep extends StepBase {
  tool: string;
  /** An object, or one reference to an object. */
  args?: AnyObject | string;
}

export interface InstructionStep extends StepBase {
  instruction: string;
  /** The tools that the step may use. Default: all that the task may. */
  tools?: string[];
  /** A JSON Schema. The step then yields a value that fits it, and not text. */
  output?: JsonObject;
}

export interface AgentStep extends StepBase {
  /** A member of the team, or `'self'` for a temporary sub-agent with the given `tools`. */
  agent: string;
  instruction: string;
  tools?: string[];
  mode?: Mode;
  template?: string;
  inputs?: AnyObject;
}

export interface WaitStep extends StepBase {
  wait:
    | Duration
    | { duration: Duration }
    | { until: string }
    | { question: string; timeout?: Duration }
    | { event: string; timeout?: Duration };
}

/** Works something out from other results, with no tool and no model. */
export interface ValueStep extends StepBase {
  value: Json | AnyObject;
}

/** Runs its steps once for each item of `forEach`, one round after the other. */
export interface GroupStep extends StepBase {
  /** The steps, or the IDs of steps in the plan's own list. A checked plan has only IDs. */
  steps: (Step | string)[];
  /** Values that the rounds hand on, each as `{{steps.GROUP.NAME}}`: those of the first round, and of each next one. */
  initial?: AnyObject;
  next?: AnyObject;
  /** A condition that is tested after each round and its `next`. Where it holds, no further round starts. */
  until?: string | boolean;
}

export type Step = ToolStep | InstructionStep | AgentStep | WaitStep | ValueStep | GroupStep;

export interface Plan {
  version?: 1;
  goals?: Goal[];
  steps: Step[];
  output?: Json | AnyObject;
}

/** A stored plan with inputs. */
export interface Template extends Plan {
  name: string;
  description?: string;
  /** A JSON Schema for each input. An input without a `default` is required. */
  inputs?: Record<string, JsonObject>;
}

export type StepStatus =
  'pending' | 'running' | 'waiting' | 'completed' | 'failed' | 'skipped' | 'unknown' | 'compensated';

const modeStep: InstructionStep = { id: 'answer', instruction: 'Achieve the goal.' };

/** `direct` and `react` are plans of one step, which differ only in whether it has tools. */
export function planForMode(mode: 'direct' | 'react'): Plan {
  return { steps: [mode === 'direct' ? { ...modeStep, tools: [] } : modeStep] };
}

export function isModeStep(step: Step): boolean {
  return step.id === modeStep.id && 'instruction' in step && step.instruction === modeStep.instruction;
}
