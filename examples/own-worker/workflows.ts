import {
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowFailure,
  executeChild,
  proxyActivities,
} from '@temporalio/workflow';
import { agentTask, type TaskResult } from 'ynuo/workflows';
import type * as activities from './activities.js';

export * from 'ynuo/workflows';

const { tellCustomer } = proxyActivities<typeof activities>({ startToCloseTimeout: '10s' });

export async function returnOrder(orderId: string): Promise<string> {
  const plan = { steps: [{ id: 'refund', tool: 'refund_order', args: { orderId: '{{inputs.orderId}}' } }] };
  const result = await executeChild(agentTask, {
    args: [{ agent: 'support', plan, inputs: { orderId } }],
    // Temporal's default terminates the task, which undoes nothing.
    parentClosePolicy: 'REQUEST_CANCEL',
  }).catch(resultOfFailure);

  if (result?.status === 'done') return tellCustomer(`Order ${orderId} is refunded.`);
  if (result?.effects.length === 0) return tellCustomer(`No refund was made (${result.reason?.code}).`);
  return tellCustomer(`Our staff will check the refund of order ${orderId}.`);
}

/** A failed task carries its result. An aborted or terminated one carries none. */
function resultOfFailure(error: unknown): TaskResult | undefined {
  if (CancellationScope.current().consideredCancelled || !(error instanceof ChildWorkflowFailure)) throw error;
  return error.cause instanceof ApplicationFailure ? (error.cause.details?.[0] as TaskResult) : undefined;
}
