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
    task.changed = false;
    reviewIfDue(task);
    for (const work of startReadyWork(task)) void runWork(task, work);
    if (state.reviewing) continue;
    if (state.replans.length > 0 && state.works.every(isRevisable)) await replan(task);
    else if (state.works.length === 0) return task.enterPhase('finalizing', 'No step is left to run.');
  }
}
