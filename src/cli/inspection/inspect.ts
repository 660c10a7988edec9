// What `show` and `report` know of a task.
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { describeTask } from '../../client/describe.js';
import type { Task } from '../../client/index.js';
import { YnuoError } from '../../core/errors.js';
import type { TaskEvent, TaskResult, TaskStatus, Wait } from '../../core/task.js';
import { endStates } from '../../report/entries.js';
import { reportOf } from '../../report/report.js';
import { snapshotOf } from '../../report/snapshot.js';
import type { Diagnosis, Report } from '../../report/types.js';
import type { CliContext } from '../access/connect.js';
import { isNoWorker, withTaskLog } from '../access/task-log.js';
import { commandLine } from '../output/command-line.js';
import { withOutput } from '../output/result.js';
import { settlingCommands, withArguments } from '../output/waits.js';

export interface Inspection {
  task: Task;
  run: WorkflowExecutionDescription;
  status: TaskStatus;
  result?: TaskResult;
  events: TaskEvent[];
  trace: Report;
  attention: Diagnosis[];
  /** Why there are no events. */
  logError?: YnuoError;
}

/** `detailed` picks the events whose large values are wanted. */
export async function inspect(
  context: CliContext,
  id: string,
  detailed?: (events: TaskEvent[], status: TaskStatus) => TaskEvent[],
): Promise<Inspection> {
  const task = context.ynuo.task(id);
  const status = await task.status();
  const run = await describeTask(context.temporal, id);
  const result = endStates.includes(status.state) ? await withOutput(task, await task.result()) : undefined;
  let logError: YnuoError | undefined;
  const events = await withTaskLog(context, run, async (log) => {
    const all = await log.readNew();
    if (detailed) await log.loadLargeValues(detailed(all, status));
    return all;
  }).catch((error): TaskEvent[] => {
    if (!isNoWorker(error)) throw error;
    const message = `The log of the task "${id}" is not in this folder's store, and no worker serves its queue "${run.taskQueue}". Set YNUO_HOME to the worker's, or start a worker.`;
    logError = new YnuoError('no_worker', message);
    return [];
  });

  // Without a worker or the store, a request keeps its reference.
  const whole = (wait: Wait): Promise<Wait> => withArguments(task, wait).catch(() => wait);
  const waitingFor = detailed ? await Promise.all(status.waitingFor.map(whole)) : status.waitingFor;
  const trace = reportOf(snapshotOf(run, { ...status, waitingFor }, result), events, {
    settle: (wait) => settlingCommands(id, wait).trim().split(/\n */),
    inspect: (step) => commandLine('show', id, '--step', step),
    resume: commandLine('resume', id),
  });
  return { task, run, status, result, events, trace, attention: trace.attention, logError };
}
