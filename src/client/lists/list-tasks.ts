// Temporal knows which tasks are open, and the store knows those that have ended, for as long as it keeps them.
import type { WorkflowExecutionInfo } from '@temporalio/client';
import type { RecordedTask } from '../../core/contracts/record.js';
import { hasLabels } from '../../core/labels.js';
import type { TaskState } from '../../core/task.js';
import type { Reader, Records } from '../reads/records.js';
import { findDescription, hasBegun, isOpen, isRepeat, stateOf } from '../temporal/describe.js';
import { candidateRuns, isOneOf, isRunning } from '../temporal/list-runs.js';
import { labelsOf, ownerOf } from '../temporal/run-owner.js';
import { isPolled } from '../temporal/workers.js';

export interface TaskSummary {
  id: string;
  agent?: string;
  /** The principal's ID. */
  principal?: string;
  session?: string;
  goal?: string;
  labels?: Record<string, string>;
  state: TaskState;
  taskQueue: string;
  startedAt: string;
  endedAt?: string;
  /** Pass it as `after` for the tasks that follow. */
  cursor: string;
}

export interface TaskFilter {
  /** An ID. */
  principal?: string;
  agent?: string;
  session?: string;
  /** Only tasks that have all of these. */
  labels?: Record<string, string>;
  /** Dry runs in place of real tasks. */
  dryRun?: boolean;
  open?: boolean;
  taskQueue?: string;
  /** The `cursor` of the last task of the page before. */
  after?: string;
  /** Default: all. */
  limit?: number;
}

const rowsAtOnce = 100;
const timeForWorker = 3_000;
const isClosed = "ExecutionStatus NOT IN ('Running', 'ContinuedAsNew')";
/** Such a run may have left no ending in the store, or no trace at all. */
const isCutShort = "ExecutionStatus NOT IN ('Running', 'ContinuedAsNew', 'Completed')";

export async function* listTasks(records: Records, filter: TaskFilter): AsyncGenerator<TaskSummary> {
  let count = 0;
  for await (const task of allTasks(records, filter)) {
    yield task;
    if (++count === filter.limit) return;
  }
}

async function* allTasks(records: Records, filter: TaskFilter): AsyncGenerator<TaskSummary> {
  const taskQueue = filter.taskQueue ?? records.taskQueue;
  const read = await records.ofQueue(taskQueue);
  const store = read.isDirect ? read : undefined;
  let { after } = filter;
  if (!after || after.startsWith('open')) yield* runs(records, filter, [isRunning], store);
  if (filter.open) return;
  if (store) return yield* endedTasks(records, filter, store);
  for await (const task of runs(records, filter, [isClosed])) {
    after = task.cursor;
    yield task;
  }
  if (!(await isPolled(records.temporal, taskQueue))) return;
  for await (const { tasks } of storedPages(records, { ...filter, after }, read)) yield* tasks;
}

/** Each page of the store, with the runs that Temporal closed in its time and that it has no ending of. */
async function* endedTasks(records: Records, filter: TaskFilter, store: Reader): AsyncGenerator<TaskSummary> {
  let { after } = filter;
  for await (const { tasks, last } of storedPages(records, filter, store)) {
    const since = last && `CloseTime >= '${new Date(placeInStore(last).at).toISOString()}'`;
    for await (const task of runs(records, { ...filter, after }, since ? [isCutShort, since] : [isCutShort], store))
      if (!last || comesAfter(last, task.cursor)) tasks.push(task);
    yield* tasks.sort((a, b) => (comesAfter(a.cursor, b.cursor) ? 1 : -1));
    after = last;
  }
}

/** Leaves out what Temporal lists. `last` is the place of a full page's last row. */
async function* storedPages(
  records: Records,
  filter: TaskFilter,
  read: Reader,
): AsyncGenerator<{ tasks: TaskSummary[]; last?: string }> {
  const { principal, agent, session, labels, dryRun } = filter;
  const limit = Math.min(filter.limit ?? rowsAtOnce, rowsAtOnce) + 1;
  for (let { after } = filter; ; ) {
    const place = after && !after.startsWith('open') ? placeInStore(after) : undefined;
    const page = { namespace: records.namespace, principal, agent, session, labels, dryRun, after: place, limit };
    const signal = read.isDirect ? undefined : AbortSignal.timeout(timeForWorker);
    // The rest of the list needs no worker, so one that has just stopped must not fail it.
    const rows = await read('listTasks', page, signal).catch((error) => (signal?.aborted ? [] : Promise.reject(error)));
    const wanted = rows.filter((row) => fits(filter, row));
    const tasks = await Promise.all(wanted.map((row) => summariseStored(records, row, read.isDirect)));
    after = rows.length === limit ? cursorOfStored(rows.at(-1) as RecordedTask) : undefined;
    yield { tasks: tasks.filter((task) => task !== undefined), last: after };
    if (!after) return;
  }
}

function fits(filter: TaskFilter, task: Pick<TaskFilter, 'principal' | 'agent' | 'session' | 'taskQueue'>): boolean {
  return (['principal', 'agent', 'session', 'taskQueue'] as const).every(
    (key) => filter[key] === undefined || !(key in task) || filter[key] === task[key],
  );
}

async function summariseStored(
  records: Records,
  row: RecordedTask,
  isDirect: boolean,
): Promise<TaskSummary | undefined> {
  const { taskId: id, agent, principal, session, goal, labels, taskQueue, ending } = row;
  const run = ending && isDirect ? undefined : await findDescription(records.temporal, id, ending?.runId);
  if (run && !(isDirect && run.status.name === 'COMPLETED')) return undefined;
  const state = ending?.status ?? (run ? 'done' : 'aborted');
  const times = {
    startedAt: new Date(row.startedAt).toISOString(),
    endedAt: ending && new Date(ending.at).toISOString(),
  };
  return {
    id,
    agent,
    principal,
    session,
    goal: goal || undefined,
    labels,
    state,
    taskQueue,
    ...times,
    cursor: cursorOfStored(row),
  };
}

/** With `store`, those whose ending it has are left to it. */
async function* runs(
  records: Records,
  filter: TaskFilter,
  conditions: string[],
  store?: Reader,
): AsyncGenerator<TaskSummary> {
  const { after } = filter;
  const narrowed = [
    ...conditions,
    ...isOneOf('TaskQueue', [filter.taskQueue]),
    ...(after ? [conditionAfter(after)] : []),
  ];
  for await (const run of candidateRuns(records.temporal, narrowed, filter)) {
    const memo = run.memo ?? {};
    const { agent, goal } = memo as Pick<TaskSummary, 'agent' | 'goal'>;
    const { workflowId: id, taskQueue } = run;
    const cursor = cursorOf(run);
    if ('controller' in memo || !fits(filter, { taskQueue, agent }) || (after && !comesAfter(cursor, after))) continue;
    if (isRepeat(run)) continue;
    const stored = store ? await store('findTask', { taskId: id }) : null;
    if (hasEnding(run, stored)) continue;
    // A reset leaves the run before it behind.
    if (store && !isOpen(run) && (await findDescription(records.temporal, id))?.runId !== run.runId) continue;
    const { labels, dryRun = false } = stored ?? (await labelsOf(records.temporal, run));
    if (dryRun !== (filter.dryRun ?? false) || !hasLabels(labels, filter.labels)) continue;
    const { principal, session } = (await ownerOf(records.temporal, run)) ?? {};
    if (!fits(filter, { principal, session })) continue;
    const times = { startedAt: run.startTime.toISOString(), endedAt: run.closeTime?.toISOString() };
    yield { id, agent, principal, session, goal, labels, state: stateOf(run), taskQueue, ...times, cursor };
  }
}

function hasEnding(run: WorkflowExecutionInfo, stored: RecordedTask | null): boolean {
  const { ending } = stored ?? {};
  if (ending && !hasBegun(run)) return true;
  return ending !== undefined && (ending.runId === undefined ? !isOpen(run) : ending.runId === run.runId);
}

// A place in Temporal's order: open runs first, then by end and by start, the latest first, and then by run ID.

type Timestamp = WorkflowExecutionInfo['raw']['startTime'];

/** At a fixed width, so that they compare as texts do. A `Date` would drop what orders the runs of one millisecond. */
function nanosOf(time: Timestamp): string {
  return String(time?.seconds ?? 0).padStart(10, '0') + String(time?.nanos ?? 0).padStart(9, '0');
}

function cursorOf({ raw, closeTime, runId }: WorkflowExecutionInfo): string {
  return [closeTime ? nanosOf(raw.closeTime) : 'open', nanosOf(raw.startTime), runId].join('_');
}

function comesAfter(cursor: string, other: string): boolean {
  const timesOf = (place: string): string => place.slice(0, place.lastIndexOf('_'));
  return timesOf(cursor) === timesOf(other) ? cursor > other : cursor < other;
}

/** Has the server skip all that is before the cursor, apart from the runs of the same millisecond. */
function conditionAfter(cursor: string): string {
  const [end = '', start = ''] = cursor.split('_');
  const justAfter = (nanos: string): string => new Date(Number(nanos.slice(0, 13)) + 1).toISOString();
  return end === 'open'
    ? `(ExecutionStatus != 'Running' OR StartTime <= '${justAfter(start)}')`
    : `CloseTime <= '${justAfter(end)}'`;
}

const noStart = '0'.repeat(19);

/** In the same order: by its end, or by its start where it has recorded none, and then by its key. */
function cursorOfStored({ ending, startedAt, key }: RecordedTask): string {
  return [`${ending?.at ?? startedAt}000000`.padStart(19, '0'), noStart, key.padEnd(36, '-')].join('_');
}

function placeInStore(cursor: string): { at: number; key: string } {
  const [end = '', start, key = ''] = cursor.split('_');
  return { at: Number(end.slice(0, 13)), key: start === noStart ? key.replaceAll('-', '') : '' };
}
