import { activityInfo, Context } from '@temporalio/activity';
import type { SlotTicket } from '../../core/contracts/slots.js';
import { resourceWorkflowId, resourceWorkflowType, workflowTaskTimeout } from '../../core/names.js';
import type { Runtime } from '../../runtime/task-context.js';

export async function requestSlot(runtime: Runtime, { ticket }: { ticket: SlotTicket }): Promise<void> {
  await Context.current().client.workflow.signalWithStart(resourceWorkflowType, {
    workflowId: resourceWorkflowId(ticket.resource),
    taskQueue: runtime.resourceQueue ?? activityInfo().taskQueue,
    workflowTaskTimeout,
    signal: 'ynuo.ticket',
    signalArgs: [ticket],
  });
}
