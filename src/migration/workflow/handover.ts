// The one addition to the frozen workflows. No earlier history has the clock's marker, so the clock stays pending all
// through a replay, and ends in the first workflow task that a new worker runs.
import { allHandlersFinished, makeContinueAsNewFunc } from '@temporalio/workflow';
import { readClock } from '../../workflows/sdk/clock.js';
import { archiveValues } from './activity-inputs.js';
import { letEventsGoFirst } from './ordering.js';
import type { Task } from './task.js';
import { upgradeState } from './upgrade-state.js';

export function firstLiveTask(): Promise<unknown> {
  return readClock(0).catch(() => {});
}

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
