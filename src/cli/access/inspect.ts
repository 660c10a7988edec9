// What `show` and `report` know of a task.
import type { Task } from '../../client/index.js';
import { aboutTask, type FoundTask, type Reader } from '../../client/reads/records.js';
import { withLatestEffects, withOutput } from '../../client/task/result.js';
import { type LogPage, readValue } from '../../core/contracts/record.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import type { TaskEvent } from '../../core/events.js';
import type { Json } from '../../core/json.js';
import { isWithinTask } from '../../core/names.js';
import { hasEnded, type TaskResult, type TaskStatus, type Wait } from '../../core/task.js';
import { storedFields } from '../../report/entries.js';
import { reportOf, snapshotOf } from '../../report/report.js';
import type { Diagnosis, Report, Writes } from '../../report/types.js';
import { commandLine } from '../output/command-line.js';
import { settlingCommands, withArguments } from '../output/waits.js';
import type { CliContext } from './connect.js';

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

/** Bounds memory: each large value is fetched whole, although a report shows only its start. */
const maxChars = 200_000_000;
/** Each that a worker reads takes a workflow. */
const maxValues = { direct: 20_000, throughWorker: 200 };

/** The events so far, with the steps of large plans in place. */
async function readLog(read: Reader, { ref }: FoundTask): Promise<TaskEvent[]> {
  const events: TaskEvent[] = [];
  for (let after: number | undefined = 0; after !== undefined; ) {
    const [page]: LogPage[] = await read('followLogs', { cursors: [{ ...ref, after, text: false }], waitFor: 0 });
    // All sub-agents of a root task share its log.
    events.push(...((page?.parts ?? []) as TaskEvent[]).filter(({ taskId }) => isWithinTask(taskId, ref.taskId)));
    after = page?.more ? page.parts.at(-1)?.position : undefined;
  }
  for (const { type, data } of events)
    if (type === 'graph' && data.stepsRef) Object.assign(data, { steps: await readValue(read, ref, data.stepsRef) });
  return events;
}

/** Puts large inputs and outputs in place of their references. */
async function loadLargeValues(read: Reader, task: FoundTask, events: TaskEvent[]): Promise<void> {
  const values = new Map<string, Json>();
  const most = read.isDirect ? maxValues.direct : maxValues.throughWorker;
  let chars = 0;
  for (const { data = {} } of events) {
    for (const name of storedFields) {
      const ref = data[`${name}Ref`];
      if (typeof ref !== 'string') continue;
      if (!values.has(ref) && values.size < most && chars < maxChars) {
        values.set(ref, await readValue(read, task.ref, ref));
        chars += JSON.stringify(values.get(ref)).length;
      }
      if (values.has(ref)) Object.assign(data, { [name]: values.get(ref) ?? null });
    }
  }
}
