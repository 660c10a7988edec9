// What a revised plan must satisfy beyond the plan check, whoever wrote it.

import type { Progress, StepProgress } from '../../core/contracts/model-activities.js';
import { hasCode } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { continuingSteps } from '../../core/plans/groups.js';
import type { Goal, Plan, ToolStep } from '../../core/plans/plan.js';
import { dependenciesOf, stepsReferencedBy } from '../../core/plans/references.js';
import { checkPlan, type PlanContext, type PlanProblem } from '../../define/plans/check-plan.js';
import { readPlan } from '../../define/plans/read-plan.js';
import { type Bindings, evaluateCondition, resolveReferences } from '../../platform/expressions/resolve.js';
import { hasResult, isUnfinished } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { writesLike } from '../effects/arguments/call-identity.js';

export function keptSteps({ steps }: Progress): StepProgress[] {
  return steps.filter((entry) => !isUnfinished(entry));
}

/** The steps whose IDs a revision may not reuse: those that have finished or have made a call. */
export function takenSteps({ steps }: Progress): StepProgress[] {
  return steps.filter((entry) => !isUnfinished(entry) || entry.sent);
}

/** The kept steps that have no result, and will never have one. */
export function stepsWithoutResult(progress: Progress): Set<string> {
  const dead = keptSteps(progress).filter((entry) => !hasResult(entry) && entry.status !== 'running');
  return new Set(dead.map(({ step }) => step.id));
}

export async function checkRevision(
  task: TaskContext,
  progress: Progress,
  candidate: unknown,
  context: PlanContext,
): ReturnType<typeof checkPlan> {
  const checked = await checkPlan(candidate, context);
  // The well-formed part of a faulty plan is checked too, so that all faults go back at once.
  const plan = checked.ok ? checked.plan : readPlan(candidate, context).plan;
  // A waiting step that the plan repeats as it stands simply goes on.
  const waiting = progress.steps.filter(({ status }) => status === 'waiting').map(({ step }) => step);
  const continuing = continuingSteps(waiting, plan.steps);
  const fresh = { ...plan, steps: plan.steps.filter(({ id }) => !continuing.has(id)) };
  const problems = [
    ...(checked.ok ? [] : checked.problems),
    ...checkTakenIds(progress, fresh),
    ...checkMissingResults(progress, fresh),
    ...(await repeatedWrites(task, progress, fresh)),
  ];
  return problems.length > 0 ? { ok: false, problems } : checked;
}

function checkTakenIds(progress: Progress, { steps }: Plan): PlanProblem[] {
  const taken = new Set(
    takenSteps(progress)
      .filter(isUnfinished)
      .map(({ step }) => step.id),
  );
  return steps
    .filter(({ id }) => taken.has(id))
    .map(({ id }) => ({ stepId: id, message: `Step "${id}" has already made calls, so other work needs another id.` }));
}

function checkMissingResults(progress: Progress, { steps, output }: Plan): PlanProblem[] {
  const dead = stepsWithoutResult(progress);
  const refuse = (ids: string[], subject: string, stepId?: string): PlanProblem[] =>
    ids
      .filter((id) => dead.has(id))
      .map((id) => ({
        stepId,
        message: `${subject} needs "${id}", which failed and has no result. Use another step.`,
      }));
  return [
    ...steps.flatMap((step) => refuse(dependenciesOf(step), `Step "${step.id}"`, step.id)),
    ...refuse(stepsReferencedBy(output), 'The output'),
  ];
}

async function repeatedWrites(task: TaskContext, progress: Progress, { steps }: Plan): Promise<PlanProblem[]> {
  const known = new Set(progress.steps.filter(hasResult).map(({ step }) => step.id));
  const problems: PlanProblem[] = [];
  for (const step of steps) {
    if (
      !('tool' in step) ||
      step.repeat ||
      step.group !== undefined ||
      task.agent.tools.get(step.tool)?.effect === 'read'
    )
      continue;
    const finished = dependenciesOf(step).filter((id) => known.has(id));
    const bindings = await task.bindings(progress.scope, finished);
    for (const args of knownArguments(step, bindings)) {
      if ((await writesLike(task, step.tool, await task.redactor.mask(args))).length === 0) continue;
      const message = `Step "${step.id}" would repeat a completed call of "${step.tool}" with the same arguments. Leave it out, or set "repeat": true if that is meant.`;
      problems.push({ stepId: step.id, message });
      break;
    }
  }
  return problems;
}

/** The arguments of the step's calls, if finished steps determine them. Otherwise they are checked at the call. */
function knownArguments({ args = {}, forEach, when = true }: ToolStep, bindings: Bindings): Json[] {
  const isSettled = (value: Json): boolean => stepsReferencedBy(value).every((id) => bindings.steps.has(id));
  if (!isSettled([args, forEach ?? null])) return [];
  try {
    const items = forEach === undefined ? [null] : resolveReferences(forEach, bindings);
    return (Array.isArray(items) ? items : [])
      .map((item, index) => ({ ...bindings, item, index }))
      .filter((each) => !isSettled(when) || evaluateCondition(when, each))
      .map((each) => resolveReferences(args, each));
  } catch (error) {
    if (hasCode(error, 'bad_reference') || hasCode(error, 'bad_condition')) return [];
    throw error;
  }
}

/** Kept steps are tied to the earlier goals, so those stay unless they are restated. `added` is not yet checked. */
export function mergeGoals(earlier: Goal[], added: Goal[]): Goal[] {
  const restated = new Set(added.map((goal) => goal?.id));
  return [...earlier.filter(({ id }) => !restated.has(id)), ...added];
}
