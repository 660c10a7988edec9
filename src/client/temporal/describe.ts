import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { waitsInMemo } from '../../core/machine/status.js';
import { taskWorkflowType } from '../../core/names.js';
import type { TaskState, Wait } from '../../core/task.js';

/** Nothing where Temporal has no task of this ID, no longer has it, or has a repeat in its place. */
export async function findDescription(
  client: Client,
  id: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  const run = await describeRun(client, id, runId);
  return run && !isRepeat(run) ? run : undefined;
}

/** Without `runId`, the latest. */
export async function describeRun(
  client: Client,
  id: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    const description = await client.workflow.getHandle(id, runId).describe();
    return description.type === taskWorkflowType ? description : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

type Run = Pick<WorkflowExecutionInfo, 'status' | 'memo'>;

/** A worker has refused it, because its ID belongs to an earlier task. */
export function isRepeat({ memo }: Run): boolean {
  return memo?.isRepeat === true;
}

/** Until then, it may still turn out to be a repeat. */
export function hasBegun({ memo }: Run): boolean {
  return memo?.state !== undefined;
}

export function isOpen({ status }: Run): boolean {
  return status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW';
}

/** The task's state from its status and memo alone, which needs no worker. */
export function stateOf(run: Run): TaskState {
  if (isOpen(run)) return (run.memo?.state as TaskState | undefined) ?? 'created';
  if (run.status.name === 'COMPLETED') return 'done';
  return run.status.name === 'CANCELLED' || run.status.name === 'TERMINATED' ? 'aborted' : 'failed';
}

export function requestsInMemo(run: Run): Wait[] {
  return isOpen(run) ? ((run.memo?.waitingFor ?? []) as Wait[]) : [];
}

/** A full memo may have left some requests out. */
export function isMemoFull(run: Run): boolean {
  return requestsInMemo(run).length >= waitsInMemo;
}
