import { activityInfo, Context } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import type { ExecutionActivities } from '../../core/contracts/activities.js';
import { resourceWorkflowId, resourceWorkflowType, workflowTaskTimeout } from '../../core/names.js';
import { currentRun } from '../../runtime/current-run.js';
import type { Runtime } from '../../runtime/task-context.js';

const versioned = new LRUCache<Runtime, boolean>({ max: 100 });

export async function requestSlot(
  runtime: Runtime,
  { ticket, isRepeat }: Parameters<ExecutionActivities['requestSlot']>[0],
): Promise<void> {
  const { client } = Context.current();
  const workflowId = resourceWorkflowId(ticket.resource);
  // A resource serves the tasks of every version, so it must not stay pinned to the one that started it.
  const autoUpgrade = await usesVersioning(runtime);
  await client.workflow.signalWithStart(resourceWorkflowType, {
    workflowId,
    taskQueue: runtime.resourceQueue ?? activityInfo().taskQueue,
    workflowTaskTimeout,
    versioningOverride: autoUpgrade ? 'AUTO_UPGRADE' : undefined,
    signal: 'ynuo.ticket',
    signalArgs: [ticket],
  });
  if (!autoUpgrade || !isRepeat) return;
  // An earlier release may have started it.
  await client.workflowService.updateWorkflowExecutionOptions({
    namespace: client.options.namespace,
    workflowExecution: { workflowId },
    workflowExecutionOptions: { versioningOverride: { autoUpgrade: true } },
    updateMask: { paths: ['versioning_override'] },
  });
}

/** A server without Worker Versioning would refuse the override, and an activity isn't told its worker's options. */
async function usesVersioning(runtime: Runtime): Promise<boolean> {
  if (!versioned.has(runtime)) {
    const { workflowId, runId } = currentRun();
    const { raw } = await Context.current().client.workflow.getHandle(workflowId, runId).describe();
    versioned.set(runtime, Boolean(raw.workflowExecutionInfo?.versioningInfo?.behavior));
  }
  return versioned.get(runtime) === true;
}
