// Which plans a person must approve, where the agent or the request has `approvePlan`.

import type { Value } from '../../core/contracts/common.js';
import type { Planned, Progress, Revision } from '../../core/contracts/model-activities.js';
import { canonicalJson } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { Plan, Step } from '../../core/plans/plan.js';
import { dependenciesOf } from '../../core/plans/references.js';
import { laneOf } from '../../core/plans/step-kinds.js';
import { isUnfinished } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';

/** A plan in which a model only answers has nothing to approve. */
export async function withPlanApproval(task: TaskContext, planned: Planned): Promise<Planned> {
  const kept = new Set(planned.reused?.steps.map(({ id }) => id));
  const steps = planned.plan.steps.filter(({ id }) => !kept.has(id));
  const onlyAnswers = steps.every((step) => planned.origin === 'mode' && 'tools' in step && step.tools?.length === 0);
  if (!task.approvesPlans || onlyAnswers || asksNobody(task)) return planned;
  return { ...planned, toApprove: await show(task, { ...planned.plan, steps }) };
}

export async function withRevisionApproval(
  task: TaskContext,
  before: Progress & { unapproved?: boolean },
  revision: Revision,
): Promise<Revision> {
  const { plan } = revision;
  // A task whose first plan was only an answer has had nothing approved.
  const isNew = before.unapproved || before.steps.length === 0;
  const isDue = isNew ? plan.steps.length > 0 : changesWrites(task, before, plan);
  return isDue && !asksNobody(task) && (task.approvesPlans || before.unapproved)
    ? { ...revision, toApprove: await show(task, plan) }
    : revision;
}

/** A dry run says of each write that its plan needs approval. One that isn't interactive fails, as the real task would. */
function asksNobody({ isDryRun, record }: TaskContext): boolean {
  return isDryRun && record.interactive !== false;
}

async function show(task: TaskContext, plan: Plan): Promise<Value> {
  return task.store.artifacts.save(task.record.root, await task.redactor.mask(plan), ceilings.shownBytes);
}

/** A write also changes with any step that it needs, and with one that it no longer waits for. */
function changesWrites(task: TaskContext, before: Progress, { steps }: Plan): boolean {
  const workOf = ({ name, goal, ...work }: Step): string => canonicalJson(work);
  const approved = new Set(before.steps.filter(isUnfinished).map(({ step }) => workOf(step)));
  const dependents = new Map(steps.map(({ id }): [string, Step[]] => [id, []]));
  for (const step of steps) for (const id of dependenciesOf(step)) dependents.get(id)?.push(step);
  const changed = new Set(steps.filter((step) => !approved.has(workOf(step))));
  for (const { id } of changed) for (const dependent of dependents.get(id) ?? []) changed.add(dependent);
  return [...changed].some((step) => mayWrite(task, step));
}

function mayWrite({ agent }: TaskContext, step: Step): boolean {
  const isWrite = (tool: string): boolean => agent.tools.get(tool)?.effect !== 'read';
  const lane = laneOf(step, isWrite);
  if (lane !== 'instruction') return lane === 'write' || lane === 'agent';
  return (('tools' in step && step.tools) || [...agent.tools.keys()]).some(isWrite);
}
