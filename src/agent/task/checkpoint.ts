// The store keeps each open task's latest plan, so that the task can be read and rerun without replaying its history.
import type { TaskSnapshot } from '../../core/contracts/activities.js';
import type { Planned, Progress, Revision, StepProgress } from '../../core/contracts/model-activities.js';
import { canonicalJson } from '../../core/json.js';
import { soleReference } from '../../core/plans/references.js';
import type { Checkpoint } from '../../platform/store/tasks/tasks.js';
import { hasResult } from '../../runtime/steps.js';
import type { TaskContext } from '../../runtime/task-context.js';

const withdrawn = { code: 'withdrawn', message: 'A replan withdrew the step before it finished.' };

/** Without `planned`, that of a task which has no plan yet. */
export function firstCheckpoint(planned: Planned | undefined, untrusted = false): Checkpoint {
  const { plan, reused, origin, needsAnswer = false } = planned ?? {};
  const kept = new Map(reused?.steps.map(({ id, status, error }) => [id, { status, error }]));
  return {
    steps: (plan?.steps ?? []).map((step) => ({ step, status: 'pending', ...kept.get(step.id) })),
    goals: plan?.goals,
    output: plan?.output,
    scope: { values: {}, archives: reused && [reused.archive] },
    needsAnswer,
    untrusted: untrusted || reused?.untrusted === true,
    byModel: origin === 'model' || origin === 'learned' || reused?.byModel === true,
  };
}

/** The steps that stay, as the workflow keeps them, and then the new ones. */
export function revisedCheckpoint(
  previous: Checkpoint | undefined,
  before: Pick<Progress, 'steps' | 'output' | 'scope'> & { plan?: unknown },
  { plan, needsAnswer }: Revision,
): Checkpoint {
  const incoming = new Set(plan.steps.map(({ id }) => id));
  const kept = before.steps.flatMap((entry): StepProgress[] => {
    if (incoming.has(entry.step.id)) return [];
    if (!['pending', 'waiting', 'running'].includes(entry.status))
      return [hasResult(entry) ? entry : { ...entry, replaced: true }];
    return entry.sent ? [{ ...entry, status: 'skipped', replaced: true, error: withdrawn }] : [];
  });
  const keepsOutput = canonicalJson(plan.output) === canonicalJson(before.output);
  // Words that the planner chose for its own steps may be untrue of a caller's.
  const isWorded = previous?.byModel === true && typeof plan.output === 'string' && !soleReference(plan.output);
  return {
    steps: [...kept, ...plan.steps.map((step): StepProgress => ({ step, status: 'pending' }))],
    goals: plan.goals,
    output: plan.output,
    scope: before.scope,
    needsAnswer: needsAnswer ?? ((previous?.needsAnswer || isWorded) && keepsOutput),
    untrusted: previous?.untrusted ?? false,
    byModel: before.plan === undefined || before.plan === null,
  };
}

export async function checkpointPlan({ store, record }: TaskContext, planned: Planned): Promise<void> {
  const previous = await store.tasks.getCheckpoint(record.key);
  await store.tasks.saveCheckpoint(record.key, firstCheckpoint(planned, previous?.untrusted));
}

export async function checkpointRevision(
  { store, record }: TaskContext,
  before: Progress & { plan?: unknown },
  revision: Revision,
): Promise<void> {
  const previous = await store.tasks.getCheckpoint(record.key);
  await store.tasks.saveCheckpoint(record.key, revisedCheckpoint(previous, before, revision));
}

export function saveCheckpoint({ store, record }: TaskContext, snapshot: TaskSnapshot): Promise<void> {
  const { steps, goals, output, scope, needsAnswer, untrusted, byModel } = snapshot;
  return store.tasks.saveCheckpoint(record.key, { steps, goals, output, scope, needsAnswer, untrusted, byModel });
}
