import { getExternalWorkflowHandle, type SignalDefinition, TemporalFailure } from '@temporalio/workflow';
import type { Task } from './task.js';

/** Returns false where the workflow is no longer open. */
export async function trySignal<Args extends unknown[]>(
  workflowId: string,
  signal: SignalDefinition<Args> | string,
  ...args: Args
): Promise<boolean> {
  try {
    await getExternalWorkflowHandle(workflowId).signal(signal, ...args);
    return true;
  } catch (error) {
    if (error instanceof TemporalFailure) return false;
    throw error;
  }
}

/** As `trySignal`, and the task doesn't continue as new or close until the signal is out. */
export function signalIfOpen<Args extends unknown[]>(
  task: Task,
  workflowId: string,
  signal: SignalDefinition<Args> | string,
  ...args: Args
): Promise<boolean> {
  return task.noteRequest(task.trackInFlight(() => trySignal(workflowId, signal, ...args)));
}
