// A run of an earlier release hands its task over without waiting for its activities, and the next run starts them again.
import type { Context } from '@temporalio/activity';
import { activityType } from '../core/contracts/activities.js';
import { handoverSignalName, taskWorkflowType } from '../core/names.js';
import { RetryLater } from '../runtime/retries.js';

/** These reach a tool, a model or a hook, which two runs must not do at once. */
const leftToNextRun = new Set(
  [
    ...['callTool', 'undoWrite', 'settleWrite', 'onWaiting', 'planTask', 'revisePlan', 'takeTurn', 'reflect'],
    ...['judgeResult', 'reviewProgress', 'writeAnswer', 'observe'],
  ].map(activityType),
);

/** For an activity that no state machine asked for. Throws where it is one of them, and wakes its run. */
export function leaveToNextRun(context: Context): void {
  const { info } = context;
  const { workflowType, workflowExecution: run } = info;
  if (workflowType !== taskWorkflowType || !leftToNextRun.has(info.activityType)) return;
  if (run && !info.isLocal)
    context.client.workflow
      .getHandle(run.workflowId, run.runId)
      .signal(handoverSignalName)
      .catch(() => {});
  throw new RetryLater('The task is being handed over from an earlier release.', 2_000);
}
