import type { StepProgress } from '../../core/contracts/model-activities.js';
import { canonicalJson } from '../../core/json.js';
import type { Plan, Step } from '../../core/plan.js';
import { dependenciesOf } from '../../core/references.js';
import { renameSteps } from '../../core/rename-steps.js';

/** Leaves out completed steps that a model gave again, and renames other steps whose IDs are taken. */
export function withFreshIds(plan: Plan, kept: StepProgress[]): Plan {
  const keptById = new Map(kept.map((entry) => [entry.step.id, entry]));
  const steps = plan.steps.filter((step) => {
    const earlier = keptById.get(step.id);
    return step.repeat || earlier?.status !== 'completed' || workOf(earlier.step) !== workOf(step);
  });
  const taken = new Set([...keptById.keys(), ...steps.map((step) => step.id)]);
  const renames = new Map<string, string>();
  for (const { id } of steps.filter((step) => keptById.has(step.id))) {
    let count = 2;
    while (taken.has(`${id}_${count}`)) count += 1;
    taken.add(`${id}_${count}`);
    renames.set(id, `${id}_${count}`);
  }
  return renameSteps({ ...plan, steps }, renames);
}

/** A waiting step goes on waiting only if it is given again exactly, which code cannot always spell. */
export function withWaitingSteps(plan: Plan, progress: StepProgress[]): Plan {
  const waiting = new Map(progress.filter(({ status }) => status === 'waiting').map(({ step }) => [step.id, step]));
  const incoming = new Set(plan.steps.map(({ id }) => id));
  const steps = plan.steps.map((step) => {
    const earlier = waiting.get(step.id);
    const waitsForNoMore = dependenciesOf(step).every((id) => !incoming.has(id));
    const isSame =
      earlier && workOf(earlier) === workOf(step) && (step.when === undefined || earlier.when === step.when);
    return isSame && waitsForNoMore ? earlier : step;
  });
  return { ...plan, steps };
}

function workOf(step: Step): string {
  const { tool, args = {}, instruction, agent, inputs, wait, forEach }: Record<string, unknown> = { ...step };
  return canonicalJson({ tool, args, instruction, agent, inputs, wait, forEach });
}
