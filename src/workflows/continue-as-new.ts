import { makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { archiveValues } from './activity-inputs.js';
import type { Task } from './task.js';

/** Once the history is long, lets what is under way finish and carries the state into a new run. */
export async function continueWhenLong(task: Task): Promise<never> {
  const due = (): boolean => workflowInfo().continueAsNewSuggested && task.state.begun !== undefined && !task.closing;
  while (!due()) await task.waitFor(due);
  task.continuingAsNew = true;
  await task.waitFor(() => task.inFlight === 0);
  await archiveValues(task);
  // Something that woke together with this may just have sent a signal.
  do await task.waitFor(() => task.inFlight === 0);
  while (task.inFlight > 0);
  return makeContinueAsNewFunc({})(task.state.request, { state: task.state });
}
