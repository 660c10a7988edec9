// The progress review of a model-made plan. Reads go on beside it, and writes wait for it.
import { requestReplan } from '../decisions/replanning.js';
import { keepLatest } from '../machine/state.js';
import { progressOf } from './continuing.js';
import { activityJob, type Task } from './task.js';

const owner = 'review';

const reviewProgress = activityJob('reviewProgress', {
  done(task, { drop, replan, deviation }) {
    endReview(task);
    if (deviation) keepLatest(task.state.deviations, deviation, 20);
    // Reads have gone on meanwhile, so a step to drop may have started.
    const dropped = drop.map((id) => task.schedule.record(id)).filter(({ status }) => status === 'pending');
    for (const record of dropped) {
      const stepId = record.step.id;
      record.status = 'skipped';
      task.log('step', `Step "${stepId}" is no longer needed.`, { stepId, data: { status: 'skipped' } });
    }
    if (dropped.length > 0) task.reschedule();
    if (replan) requestReplan(task, replan);
  },
  failed(task, { message }) {
    endReview(task);
    if (!task.state.ending) task.log('review', `The progress review failed, so the plan goes on: ${message}`);
  },
});

export const reviewJobs = [reviewProgress];

function endReview({ state }: Task): void {
  state.counts.reviews += 1;
  state.reviewing = false;
}

export function reviewIfDue({ state, limits }: Task): void {
  // The planner is about to see a partial plan's results anyway.
  if (!state.plan?.byModel || state.plan.partial || state.reviewing || state.replans.length > 0) return;
  if (state.counts.sinceReview < limits.reflectEvery || !state.steps.some(({ status }) => status === 'pending')) return;
  state.counts.sinceReview = 0;
  state.reviewing = true;
}

export function review(task: Task): void {
  const { reviewing, counts } = task.state;
  const progress = reviewing && task.mayStart && !task.isBusy(owner) && progressOf(task);
  if (!progress) return;
  const input = { ...progress, position: `review:${counts.reviews}` };
  task.run(owner, reviewProgress, input, { summary: 'Review progress', stops: 'read' });
}
