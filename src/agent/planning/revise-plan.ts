import type { ModelActivities, Progress } from '../../core/contracts/model-activities.js';
import { noModel } from '../../core/decisions/replanning.js';
import { YnuoError } from '../../core/errors.js';
import { canonicalJson, isObject, type Json } from '../../core/json.js';
import { memberIds } from '../../core/plans/groups.js';
import type { Goal, Plan, Step } from '../../core/plans/plan.js';
import { dependenciesOf, stepsReferencedBy } from '../../core/plans/references.js';
import { codeOfProblems, describeProblems } from '../../define/plans/check-plan.js';
import { sizeProblem } from '../../define/plans/limits.js';
import { flattenGroups, readStep } from '../../define/plans/read-plan.js';
import { keepValue } from '../../platform/store/log/kept-values.js';
import { logDecision } from '../../runtime/log-decision.js';
import { hasModel } from '../../runtime/models/ask-model.js';
import { isUnfinished } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { discardEarlyReads } from './early-reads.js';
import { logRevision } from './log-plan.js';
import { planContextOf } from './planning-sections.js';
import { reviseByModel } from './revise-by-model.js';
import { checkRevision, keptSteps, mergeGoals, stepsWithoutResult, takenSteps } from './revision-rules.js';

type RevisePlan = ModelActivities['revisePlan'];

export async function revisePlan(task: TaskContext, input: Parameters<RevisePlan>[0]): ReturnType<RevisePlan> {
  const { cause } = input;
  const asked = { role: 'replanner', observation: input.reason } as const;
  // A step that has not started may have been read early, and the new steps may put a write before it.
  if (input.steps.some(isUnfinished))
    await discardEarlyReads(task, new Set(takenSteps(input).map(({ step }) => step.id)));
  // Clients in other languages send null for a field that they leave out.
  if (input.plan !== undefined && input.plan !== null) {
    const plan = await reviseByCaller(task, input, input.plan);
    await keepValue(task.store.db, task.record, input.position, { replan: input.reason, plan: input.plan as Json });
    const reason = "The caller's steps passed the checks.";
    const details = { cause, steps: plan.steps.map((step) => step.id) };
    await logDecision(task, input, { ...asked, by: 'rule', action: 'replan', reason, confidence: 1, input: details });
    await logRevision(task, input, { plan, origin: 'caller' });
    return { plan };
  }

  if (!hasModel(task)) throw new YnuoError(noModel.code, noModel.message);
  const { finished, reason, confidence } = await reviseByModel(task, input);
  const action = finished ? 'replan' : 'give_up';
  const details = { cause, steps: finished?.plan.steps.map((step) => step.id) ?? [] };
  await logDecision(task, input, { ...asked, by: 'model', action, reason, confidence, input: details });
  if (!finished) throw new YnuoError('gave_up', reason);
  await logRevision(task, input, { plan: finished.plan, origin: 'model' });
  return finished;
}

/** A step that runs now will have ended by the boundary, so the new steps may use its result. */
export async function checkReplan(task: TaskContext, input: Progress & { plan?: unknown }): Promise<void> {
  if (input.plan !== undefined) await reviseByCaller(task, input, input.plan);
  else if (!hasModel(task)) throw new YnuoError(noModel.code, noModel.message);
}

/** Checks the plan that a signal brought, with no model. */
async function reviseByCaller(task: TaskContext, progress: Progress, given: unknown): Promise<Plan> {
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
