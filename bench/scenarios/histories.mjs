/** What the checker needs of each run of a task and of its sub-agents' tasks, which are followed from the histories. */
export async function readHistories(temporal, workflowId) {
  const runs = [];
  for (let runId; runs.length === 0 || runId; ) {
    const { events } = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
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
    for (const { workflowExecution } of having('childWorkflowExecutionStarted'))
      runs.push(...(await readHistories(temporal, workflowExecution.workflowId)));
    runId = started.continuedExecutionRunId;
  }
  return runs;
}

const sizeOf = (given) => (given?.payloads ?? []).reduce((sum, { data }) => sum + data.length, 0);
