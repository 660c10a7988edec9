// The one addition to the frozen workflows: in its first workflow task on a new worker, a run hands its state over.
import { allHandlersFinished, makeContinueAsNewFunc } from '@temporalio/workflow';
import { archiveValues } from './activity-inputs.js';
import { firstLiveTask } from './first-live-task.js';
import { letEventsGoFirst } from './ordering.js';
import type { Task } from './task.js';
import { upgradeState } from './upgrade-state.js';

/** Leaves running activities behind, since new workers don't carry those out. A task that is recording its result ends here. */
export async function handOver(task: Task): Promise<never> {
  await firstLiveTask();
  await task.waitFor(() => !task.closing);
  task.handingOver = true;
  if (task.state.begun) await archiveValues(task).catch(() => {});
  const isQuiet = (): boolean => task.requestsOut === 0 && !task.storing && allHandlersFinished();
  do {
    await task.waitFor(isQuiet);
    await letEventsGoFirst();
  } while (!isQuiet());
  const outbox = [...[...task.entriesOut].flat(), ...task.state.outbox];
  return makeContinueAsNewFunc({})(task.state.request, { state: upgradeState({ ...task.state, outbox }) });
}
