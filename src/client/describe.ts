import {
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowExecutionInfo,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { YnuoError } from '../core/errors.js';
import { taskWorkflowType } from '../core/names.js';
import type { TaskState } from '../core/task.js';

export async function describeTask(client: Client, id: string): Promise<WorkflowExecutionDescription> {
  const description = await client.workflow
    .getHandle(id)
    .describe()
    .catch((error) => {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    });
  if (description?.type === taskWorkflowType) return description;
  throw new YnuoError(
    'unknown_task',
    `There is no task "${id}" in the namespace "${client.options.namespace}". \`ynuo list\` shows those that Temporal retains.`,
  );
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
