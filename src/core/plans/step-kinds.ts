// What differs between the kinds of step. `define/plans` has each kind's checks, and `core/rules/work.ts` starts each.
import { clip } from '../json.js';
import type { AgentStep, GroupStep, InstructionStep, Step, ToolStep, ValueStep, WaitStep } from './plan.js';

/** In the order in which a step's keys are tried: an agent step has an `instruction` too. */
export interface StepsByKind {
  tool: ToolStep;
  agent: AgentStep;
  wait: WaitStep;
  instruction: InstructionStep;
  value: ValueStep;
  steps: GroupStep;
}

export type StepKind = keyof StepsByKind;

/** Steps of one lane share a limit on how many run at once. */
export type Lane = 'read' | 'write' | 'instruction' | 'agent' | 'wait' | 'rule';

interface KindOfStep<S> {
  /** Names the step for people, where it has no `name`. */
  label(step: S): string;
  /** Tells a model what the step does. */
  purpose(step: S): string;
  lane(step: S, isWrite: (tool: string) => boolean): Lane;
}

const labelChars = 60;

const stepKinds: { [Kind in StepKind]: KindOfStep<StepsByKind[Kind]> } = {
  tool: {
    label: ({ tool }) => tool,
    purpose: ({ tool }) => `Call ${tool}`,
    lane: ({ tool }, isWrite) => (isWrite(tool) ? 'write' : 'read'),
  },
  agent: {
    label: ({ agent }) => `agent ${agent}`,
    purpose: ({ instruction }) => instruction,
    lane: () => 'agent',
  },
  wait: {
    label: () => 'wait',
    purpose: ({ wait }) => `Wait for ${JSON.stringify(wait)}`,
    lane: () => 'wait',
  },
  instruction: {
    label: ({ instruction }) => clip(instruction, labelChars),
    purpose: ({ instruction }) => instruction,
    lane: () => 'instruction',
  },
  value: { label: () => 'value', purpose: () => 'Work out a value', lane: () => 'rule' },
  steps: { label: () => 'group', purpose: ({ steps }) => `Run ${steps.join(', ')} for each item`, lane: () => 'rule' },
};

const kindNames = Object.keys(stepKinds) as StepKind[];

export function kindOf(step: Step): StepKind {
  return kindNames.find((kind) => kind in step) ?? 'instruction';
}

function entryOf(step: Step): KindOfStep<Step> {
  return stepKinds[kindOf(step)];
}

export function labelOf(step: Step): string {
  return step.name ? clip(step.name, labelChars) : entryOf(step).label(step);
}

export function purposeOf(step: Step): string {
  return entryOf(step).purpose(step);
}

export function laneOf(step: Step, isWrite: (tool: string) => boolean): Lane {
  return entryOf(step).lane(step, isWrite);
}

/** The part of a step's acceptance that only a model can judge. */
export function criterionOf({ acceptance }: Pick<Step, 'acceptance'>): string | undefined {
  return (typeof acceptance === 'string' ? acceptance : acceptance?.criterion)?.trim() || undefined;
}
