import { requestReplan } from '../core/decisions/replanning.js';
import { keepLatest } from '../core/state.js';
import { reasonOf } from './activities.js';
import { progressOf } from './activity-inputs.js';
import type { Task } from './task.js';

/** Starts a progress review of a model-made plan. Reads go on beside it, and writes wait for it. */
export function reviewIfDue(task: Task): void {
  const { state } = task;
  if (!state.plan?.byModel || state.reviewing || state.replans.length > 0) return;
  // The planner is about to see a partial plan's results anyway.
  if (state.plan.partial) return;
  if (state.counts.sinceReview < task.limits.reflectEvery || !state.steps.some(({ status }) => status === 'pending'))
    return;
  state.counts.sinceReview = 0;
  state.reviewing = true;
  startReview(task);
}

export function startReview(task: Task): void {
  const { state } = task;
  void review(task)
    .catch((error) => task.log('review', `The progress review failed, so the plan goes on: ${reasonOf(error).message}`))
    .then(() => {
      state.counts.reviews += 1;
      state.reviewing = false;
      task.changed = true;
    });
}

async function review(task: Task): Promise<void> {
  const input = { ...(await progressOf(task)), position: `review:${task.state.counts.reviews}` };
  const { drop, replan, deviation } = await task.runWhenActive('reviewProgress', input, { summary: 'Review progress' });
  if (deviation) keepLatest(task.state.deviations, deviation, 20);
  // Reads have gone on meanwhile, so a step to drop may have started.
  const dropped = drop.map((id) => task.schedule.record(id)).filter(({ status }) => status === 'pending');
  for (const record of dropped) {
    record.status = 'skipped';
    task.log('step', `Step "${record.step.id}" is no longer needed.`, {
      stepId: record.step.id,
      data: { status: 'skipped' },
    });
  }
  if (dropped.length > 0) task.reschedule();
  if (replan) requestReplan(task, replan);
}
