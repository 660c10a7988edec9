import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { workflowBundle } from '../../dist/workers/temporal-options.js';

/** Kept beside the runs, which are written to a file when their scenario fails. */
const wholeHistories = new WeakMap();

/** What the checker needs of each run of a task and of its sub-agents' tasks, which are followed from the histories. */
export async function readHistories(temporal, workflowId) {
  const runs = [];
  for (let runId; runs.length === 0 || runId; ) {
    const history = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    const { events } = history;
    const having = (kind) => events.flatMap((event) => event[`${kind}EventAttributes`] ?? []);
    const [started] = having('workflowExecutionStarted');
    const inputs = [started, ...having('activityTaskScheduled')].map(({ input }) => input);
    const payloads = [...inputs, ...having('activityTaskCompleted').map(({ result }) => result)];
    runs.push({
      workflowId,
      continued: having('workflowExecutionContinuedAsNew').length > 0,
      terminated: having('workflowExecutionTerminated')[0]?.reason,
      failedTasks: having('workflowTaskFailed').map((failed) => ({
        cause: String(failed.toJSON().cause).replace('WORKFLOW_TASK_FAILED_CAUSE_', ''),
        message: failed.failure?.message,
      })),
      timedOutTasks: having('workflowTaskTimedOut').length,
      largestPayload: Math.max(...payloads.map(sizeOf)),
    });
    wholeHistories.set(runs.at(-1), history);
    for (const { workflowExecution } of having('childWorkflowExecutionStarted'))
      runs.push(...(await readHistories(temporal, workflowExecution.workflowId)));
    runId = started.continuedExecutionRunId;
  }
  return runs;
}

/** Gives a `replayError` to each run that a new worker could not take over. */
export async function replayHistories(runs) {
  const histories = runs.map((run) => ({ workflowId: run.workflowId, history: wholeHistories.get(run) }));
  let index = 0;
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: await workflowBundle() }, histories)) {
    const run = runs[index++];
    if (error) Object.assign(run, { replayError: error.message, history: historyToJSON(wholeHistories.get(run)) });
    wholeHistories.delete(run);
  }
}

const sizeOf = (given) => (given?.payloads ?? []).reduce((sum, { data }) => sum + data.length, 0);
