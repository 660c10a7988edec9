import { ApplicationFailure, ChildWorkflowFailure, executeChild, proxyActivities } from '@temporalio/workflow';
import { agentTask, type TaskResult } from 'ynuo/workflows';
import type * as activities from './activities.js';

export * from 'ynuo/workflows';

const { tellCustomer } = proxyActivities<typeof activities>({ startToCloseTimeout: '10s' });

/** A workflow of your own, with a task as one of its steps. */
export async function returnOrder(orderId: string): Promise<string> {
  const plan = { steps: [{ id: 'refund', tool: 'refund_order', args: { orderId: '{{inputs.orderId}}' } }] };
  const { status, reason } = await executeChild(agentTask, {
    args: [{ agent: 'support', plan, inputs: { orderId } }],
    workflowTaskTimeout: '5s',
  }).catch(resultOfFailure);
  return tellCustomer(status === 'done' ? `Order ${orderId} is refunded.` : `No refund was made (${reason?.code}).`);
}

/** A task that fails is a child workflow that fails, with the task's result in the details. */
function resultOfFailure(error: unknown): TaskResult {
  const cause = error instanceof ChildWorkflowFailure ? error.cause : undefined;
  if (cause instanceof ApplicationFailure && cause.details?.[0]) return cause.details[0] as TaskResult;
  throw error;
}
