// What `show` and `report` know of a task.

import type { Task } from '../../client/index.js';
import { aboutTask, type FoundTask } from '../../client/records.js';
import { withLatestEffects } from '../../client/result.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import type { TaskEvent } from '../../core/events.js';
import { hasEnded } from '../../core/lifecycle.js';
import type { TaskResult, TaskStatus, Wait } from '../../core/task.js';
import { reportOf } from '../../report/report.js';
import { snapshotOf } from '../../report/snapshot.js';
import type { Diagnosis, Report, Writes } from '../../report/types.js';
import type { CliContext } from '../access/connect.js';
import { loadLargeValues, readLog } from '../access/task-log.js';
import { commandLine } from '../output/command-line.js';
import { withOutput } from '../output/result.js';
import { settlingCommands, withArguments } from '../output/waits.js';

export interface Inspection {
  task: Task;
  found: FoundTask;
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
  const found = await context.records.find(id);
  let result = hasEnded(status.state) ? await withOutput(task, await task.result()) : undefined;
  let logError: YnuoError | undefined;
  let events: TaskEvent[] = [];
  let ledger: Writes | null = null;
  try {
    const read = await context.records.of(found);
    events = await readLog(read, found);
    if (result) result = await withLatestEffects(read, found, result);
    else ledger = await read('readResult', found.ref);
    if (detailed) await loadLargeValues(read, found, detailed(events, status));
  } catch (error) {
    if (!hasCode(error, 'no_worker')) throw error;
    const message = `The log of the task "${id}" is not in this folder's store, and no worker serves its queue "${found.taskQueue}". Set YNUO_HOME to the worker's, or start a worker.`;
    logError = new YnuoError('no_worker', message);
  }

  // Without a worker or the store, a request keeps its reference.
  const whole = (wait: Wait): Promise<Wait> => withArguments(task, wait).catch(() => wait);
  const waitingFor = detailed ? await Promise.all(status.waitingFor.map(whole)) : status.waitingFor;
  const trace = reportOf(snapshotOf(id, aboutTask(found), { ...status, waitingFor }, result, ledger), events, {
    settle: (wait) => settlingCommands(id, wait).trim().split(/\n */),
    inspect: (step) => commandLine('show', id, '--step', step),
    resume: commandLine('resume', id),
  });
  return { task, found, status, result, events, trace, attention: trace.attention, logError };
}
