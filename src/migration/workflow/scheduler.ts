import { replanForMessages } from '../core/decisions/messages.js';
import { planRequestOf } from '../core/decisions/plan-approval.js';
import { requestContinuation } from '../core/decisions/replanning.js';
import { startReadyWork } from '../core/decisions/scheduling.js';
import { isRevisable } from '../core/work.js';
import { replan } from './replanning.js';
import { reviewIfDue, startReview } from './reviewing.js';
import type { Task } from './task.js';
import { runWork } from './work.js';

/** Restarts the work that was open when the previous run continued as new. */
export function resumeWork(task: Task): void {
  for (const work of task.state.works) void runWork(task, work);
  if (task.state.reviewing) startReview(task);
}

/** Starts each step as soon as what it needs is done, until none is left. */
export async function execute(task: Task): Promise<void> {
  const { state } = task;
  task.changed = true;
  for (;;) {
    await task.waitFor(() => task.changed && task.mayRun());
    replanForMessages(task);
    task.changed = false;
    reviewIfDue(task);
    for (const work of startReadyWork(task)) void runWork(task, work);
    const isOver = state.works.length === 0 && state.replans.length === 0 && !planRequestOf(state);
    if (state.reviewing && !(isOver && mayAnswerBesideReview(task))) continue;
    if (state.replans.length > 0 && isAtBoundary(task)) await replan(task);
    else if (isOver && state.plan?.partial) requestContinuation(task);
    else if (isOver) return task.enterPhase('finalizing', 'No step is left to run.');
  }
}

/** Open work only waits, so a replan may withdraw it. That was so when a replan began, whatever has come since. */
function isAtBoundary(task: Task): boolean {
  const { works, phase } = task.state;
  return works.every(isRevisable) || (phase === 'planning' && task.patched('resumedReplan'));
}

function mayAnswerBesideReview(task: Task): boolean {
  const { steps, plan } = task.state;
  return (
    !plan?.partial &&
    !steps.some(({ status }) => status === 'pending' || status === 'running') &&
    task.patched('answerBesideReview')
  );
}
