import { allHandlersFinished, condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { archiveValues } from './activity-inputs.js';
import { letEventsGoFirst } from './ordering.js';
import type { Task } from './task.js';

const firstGrace = 1_000;
const maxGrace = 60_000;

/** Once the history is long, lets running activities finish and carries the state into a new run. */
export async function continueWhenLong(task: Task): Promise<never> {
  const due = (): boolean => workflowInfo().continueAsNewSuggested && task.state.begun !== undefined && !task.closing;
  const isIdle = (): boolean => task.inFlight === 0;
  await task.waitFor(due);
  if (task.patched('eventsFirst')) await letEventsGoFirst();
  for (let grace = firstGrace; ; grace = Math.min(2 * grace, maxGrace)) {
    while (!due()) await task.waitFor(due);
    task.continuingAsNew = true;
    if (isIdle() || !task.patched('postponedContinue')) break;
    task.signalsPass = true;
    if (isNearLimit() || (await condition(isIdle, grace))) break;
    // One long activity must not hold up the other branches, so they go on until it has ended.
    task.continuingAsNew = false;
    const haveEnded = task.watchInFlight();
    await task.waitFor(() => haveEnded() || isNearLimit());
  }
  await task.waitFor(isIdle);
  await archiveValues(task);
  // Something that woke together with this may just have sent a signal.
  do await task.waitFor(() => isIdle() && allHandlersFinished());
  while (!isIdle());
  return makeContinueAsNewFunc({})(task.state.request, { state: task.state });
}

/** Temporal ends a workflow at 51,200 events or 50 MiB. */
function isNearLimit(): boolean {
  const { historyLength, historySize } = workflowInfo();
  return historyLength > 40_000 || historySize > 40_000_000;
}
