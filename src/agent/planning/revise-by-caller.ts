import type { Progress } from '../../core/contracts/model-activities.js';
import { YnuoError } from '../../core/errors.js';
import { memberIds } from '../../core/groups.js';
import { canonicalJson, isObject } from '../../core/json.js';
import type { Goal, Plan, Step } from '../../core/plan.js';
import { dependenciesOf, stepsReferencedBy } from '../../core/references.js';
import { codeOfProblems, describeProblems } from '../../define/plans/check-plan.js';
import { sizeProblem } from '../../define/plans/check-size.js';
import { flattenGroups } from '../../define/plans/read-groups.js';
import { readStep } from '../../define/plans/read-step.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { planContextOf } from './plan-context.js';
import { checkRevision, keptSteps, mergeGoals, stepsWithoutResult } from './revision-rules.js';

/** Checks the plan that a signal brought, with no model. */
export async function reviseByCaller(task: TaskContext, progress: Progress, given: unknown): Promise<Plan> {
  const kept = keptSteps(progress).map(({ step }) => step);
  const context = planContextOf(task, progress.background, { author: 'caller', kept });
  const checked = await checkRevision(task, progress, newPartOf(given, progress), context);
  if (!checked.ok) throw new YnuoError(codeOfProblems(checked.problems), describeProblems(checked.problems));

  const { plan } = checked;
  if (plan.output !== undefined || progress.output === undefined) return plan;
  const dead = stepsWithoutResult(progress);
  const present = new Set([...kept, ...plan.steps].map((step) => step.id));
  const stillResolves = stepsReferencedBy(progress.output).every((id) => present.has(id) && !dead.has(id));
  return stillResolves ? { ...plan, output: progress.output } : plan;
}

/** Callers often resend the whole plan, so steps that have already run unchanged are left out. */
function newPartOf(given: unknown, progress: Progress): unknown {
  if (!isObject(given) || !Array.isArray(given.steps) || sizeProblem(given)) return given;
  const kept = new Map(keptSteps(progress).map(({ step }) => [step.id, step]));
  // The check adds to the `requires` of a group, and of steps that use one.
  const workOf = (step?: Step): string => canonicalJson({ ...step, requires: undefined });
  const added = flattenGroups(given.steps).filter((candidate) => {
    const { step, problems } = readStep(candidate);
    return problems.length > 0 || !kept.has(step.id) || workOf(kept.get(step.id)) !== workOf(step);
  });
  const steps = [...stillAwaited(added, progress), ...added];
  const goals = given.goals ?? [];
  if (!progress.goals || !Array.isArray(goals)) return { ...given, steps };
  return { ...given, steps, goals: mergeGoals(progress.goals, goals as Goal[]) };
}

/** The waiting steps that the new ones need without restating them. */
function stillAwaited(candidates: unknown[], progress: Progress): Step[] {
  const steps = candidates.map(readStep).flatMap(({ step, problems }) => (problems.length === 0 ? [step] : []));
  const needed = new Set(steps.flatMap(dependenciesOf));
  const earlier = new Map(progress.steps.map(({ step }) => [step.id, step]));
  for (const id of needed) {
    const step = earlier.get(id);
    for (const other of step ? [...memberIds(step), step.group ?? id] : []) needed.add(other);
  }
  for (const { id } of steps) needed.delete(id);
  return progress.steps
    .filter(({ step, status }) => status === 'waiting' && needed.has(step.id))
    .map(({ step }) => step);
}
