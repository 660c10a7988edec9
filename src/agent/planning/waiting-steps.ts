import type { StepProgress } from '../../core/contracts/model-activities.js';
import { canonicalJson } from '../../core/json.js';
import type { Plan, Step } from '../../core/plan.js';
import { dependenciesOf } from '../../core/references.js';
import { formatValue } from './code/format-step.js';

/** A waiting step goes on waiting only if it is given again exactly, which code cannot always spell. */
export function withWaitingSteps(plan: Plan, progress: StepProgress[]): Plan {
  const waiting = new Map(
    progress
      .filter(({ step, status }) => status === 'waiting' && step.group === undefined && !('steps' in step))
      .map(({ step }) => [step.id, step]),
  );
  const incoming = new Set(plan.steps.map(({ id }) => id));
  const steps = plan.steps.map((step) => {
    const earlier = waiting.get(step.id);
    const waitsForNoMore = dependenciesOf(step).every((id) => !incoming.has(id));
    const isSame =
      earlier &&
      step.group === undefined &&
      workOf(earlier) === workOf(step) &&
      (step.when === undefined || earlier.when === step.when);
    return isSame && waitsForNoMore ? earlier : step;
  });
  return { ...plan, steps };
}

function workOf(step: Step): string {
  const { tool, args = {}, instruction, agent, inputs, wait, forEach }: Record<string, unknown> = { ...step };
  // A reference means the same here, whether or not it was written as JavaScript.
  const plain = (_key: string, value: unknown): unknown => (typeof value === 'string' ? formatValue(value) : value);
  return JSON.stringify(JSON.parse(canonicalJson({ tool, args, instruction, agent, inputs, wait, forEach })), plain);
}
