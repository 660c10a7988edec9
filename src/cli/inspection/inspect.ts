// What `show` and `report` know of a task.
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { describeTask } from '../../client/describe.js';
import type { Task } from '../../client/index.js';
import { YnuoError } from '../../core/errors.js';
import type { TaskEvent, TaskResult, TaskStatus } from '../../core/task.js';
import { attentionOf } from '../../report/attention.js';
import { endStates } from '../../report/entries.js';
import type { Pointer, Trace } from '../../report/model.js';
import { traceOf } from '../../report/trace.js';
import type { Session } from '../access/session.js';
import { isNoWorker, withTaskLog } from '../access/task-log.js';
import { withOutput } from '../output/result.js';
import { settlingCommands } from '../output/waits.js';
import { commandLine } from '../project/command-line.js';

export interface Inspection {
  task: Task;
  run: WorkflowExecutionDescription;
  status: TaskStatus;
  result?: TaskResult;
  events: TaskEvent[];
  trace: Trace;
  attention: Pointer[];
  /** Why there are no events. */
  unread?: YnuoError;
}

/** `detailed` picks the events whose large values are wanted. */
export async function inspect(
  session: Session,
  id: string,
  detailed?: (events: TaskEvent[], status: TaskStatus) => TaskEvent[],
): Promise<Inspection> {
  const task = session.ynuo.task(id);
  const status = await task.status();
  const run = await describeTask(session.temporal, id);
  const result = endStates.includes(status.state) ? await withOutput(task, await task.result()) : undefined;
  let unread: YnuoError | undefined;
  const events = await withTaskLog(session, run, async (log) => {
    const all = await log.news();
    if (detailed) await log.fill(detailed(all, status));
    return all;
  }).catch((error): TaskEvent[] => {
    if (!isNoWorker(error)) throw error;
    const message = `The log of the task "${id}" is not in this folder's store, and no worker serves its queue "${run.taskQueue}". Set YNUO_HOME to the worker's, or start a worker.`;
    unread = new YnuoError('no_worker', message);
    return [];
  });

  const trace = traceOf(id, events, status);
  const [own] = trace.tasks;
  own.agent ||= `${run.memo?.agent ?? ''}`;
  own.goal ||= `${run.memo?.goal ?? ''}`;
  const attention = attentionOf(
    trace,
    { status, result },
    {
      settle: (wait) => settlingCommands(id, wait).trim().split(/\n */),
      inspect: (step) => commandLine('show', id, '--step', step),
      resume: commandLine('resume', id),
    },
  );
  return { task, run, status, result, events, trace, attention, unread };
}
