import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { taskWorkflowType } from '../core/names.js';
import { waitsInMemo } from '../core/status.js';
import type { TaskState, Wait } from '../core/task.js';

/** Nothing where Temporal has no task of this ID, or no longer has it. */
export async function findDescription(client: Client, id: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    const description = await client.workflow.getHandle(id).describe();
    return description.type === taskWorkflowType ? description : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

type Run = Pick<WorkflowExecutionInfo, 'status' | 'memo'>;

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
