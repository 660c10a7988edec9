import { Context } from '@temporalio/activity';
import { currentRun } from '../../runtime/current-run.js';

export async function cancelTask(): Promise<void> {
  const { workflowId, runId } = currentRun();
  await Context.current().client.workflow.getHandle(workflowId, runId).cancel();
}
