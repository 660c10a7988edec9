// A task's status is the fold of its log. Temporal adds what only it knows, at no cost: whether the workflow is open,
// what its latest workflow task has decided, and what the server is retrying.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, QueryNotRegisteredError, type WorkflowExecutionDescription } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import { activityType } from '../../core/contracts/activities.js';
import { hasCode, type Reason, YnuoError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import { canMove, type TaskStatus, type Wait } from '../../core/task.js';
import { readFailureMessage, readPayload } from '../../platform/read-payload.js';
import type { FoundTask, Reader, Records } from '../reads/records.js';
import { hasBegun, isMemoFull, isOpen, requestsInMemo, stateOf } from '../temporal/describe.js';
import {
  failedPrecondition,
  findStall,
  grpcCodeOf,
  retryWhileOverloaded,
  stalledError,
  watchForStall,
} from '../temporal/outages.js';
import { isPolled, isUnanswered, noWorkerError, requireWorker } from '../temporal/workers.js';
import { awaitResult } from './result.js';

type Run = WorkflowExecutionDescription;
type Activity = NonNullable<Run['raw']['pendingActivities']>[number];
type Heartbeat = { stepId: string; progress: Json; outage?: Reason };
type Logged = { status: TaskStatus; serial: number };

const queryTimeout = 10_000;
/** How long a status waits for a worker to take what has been sent to the task, and then for the log to show it. */
const timeToTake = 1_500;
const timeToLog = 500;
const scheduled = 1;
const started = 2;
const nothingLogged: Logged = { status: { state: 'created', steps: [], waitingFor: [] }, serial: 0 };

export async function readStatus(records: Records, id: string): Promise<TaskStatus> {
  const found = await records.find(id);
  if (!found.run || !isOpen(found.run)) return statusOfEnded(records, found);
  try {
    const read = await records.of(found);
    if (read.isDirect) return await statusByStore(records, found, read);
  } catch (error) {
    if (!(await records.isUnreachable(error))) throw error;
  }
  const status = await statusByQuery(records, found, found.run);
  if (hasBegun(found.run)) return status;
  // The query may have been answered by a repeat.
  const latest = await records.find(id);
  return latest.run ? status : statusOfEnded(records, latest);
}

async function statusByStore(records: Records, first: FoundTask, read: Reader): Promise<TaskStatus> {
  const found = await afterWorkflowTasks(records, first);
  const { run, ref } = found;
  if (!run || !isOpen(run)) return statusOfEnded(records, found);
  for (let [delay, until] = [2, Date.now() + timeToLog]; ; delay *= 2) {
    const logged = (await read('readStatus', ref)) ?? nothingLogged;
    const isBehind = logged.serial < Number(run.memo?.serial ?? 0) && Boolean(run.raw.pendingActivities?.length);
    if (!isBehind || Date.now() >= until) return completeStatus(records, run, logged);
    await sleep(delay);
  }
}

/** A signal that has been acknowledged is taken by the pending workflow task, or by the next if that one has started. */
export async function afterWorkflowTasks(records: Records, first: FoundTask): Promise<FoundTask> {
  const seen = new Set<number | undefined>();
  const last = first.run?.raw.pendingWorkflowTask?.state === started ? 2 : 1;
  let found = first;
  for (let [delay, until] = [2, Date.now() + timeToTake]; Date.now() < until; delay = Math.min(2 * delay, 100)) {
    const pending = found.run?.raw.pendingWorkflowTask;
    if (!pending || seen.add(optionalTsToMs(pending.scheduledTime)).size > last) break;
    await sleep(delay);
    found = await records.find(found.ref.taskId);
  }
  return found;
}

/** Sends no query, which must not come before an update: a worker may then take the task's events in another order. */
export async function openRequests(records: Records, id: string): Promise<Wait[]> {
  const found = await records.find(id);
  if (!found.run || !isMemoFull(found.run)) return found.run ? requestsInMemo(found.run) : [];
  const logged = await (await records.of(found))('readStatus', found.ref);
  return withUnlisted(found.run, logged?.status.waitingFor ?? []);
}

function withUnlisted(run: Run, logged: Wait[]): Wait[] {
  const listed = requestsInMemo(run);
  return isMemoFull(run) ? [...listed, ...logged.filter(({ id }) => !listed.some((wait) => wait.id === id))] : listed;
}

/** For an open task. The description must not be older than the last request that the log has. */
export async function completeStatus(records: Records, run: Run, { status, serial }: Logged): Promise<TaskStatus> {
  const isReset = Boolean(run.raw.workflowExtendedInfo?.lastResetTime);
  const isLogAhead = serial > Number(run.memo?.serial ?? 0) && !isReset;
  const current = {
    ...status,
    ...(!isLogAhead && { state: stateOf(run) }),
    waitingFor: withUnlisted(run, status.waitingFor),
  };
  return withActivities(records.temporal, run, current, await findTrouble(records, run));
}

async function findTrouble(records: Records, run: Run): Promise<Reason | undefined> {
  const client = records.temporal;
  const { pendingWorkflowTask: pending, pendingActivities } = run.raw;
  const stall = await findStall(client, run);
  // Work that lies in the queue is looked at sooner than a poller is forgotten.
  const untaken = [pending, ...(pendingActivities ?? [])].filter((work) => work?.state === scheduled);
  const since = Math.min(...untaken.map((work) => optionalTsToMs(work?.scheduledTime) ?? Number.POSITIVE_INFINITY));
  const isServed =
    (await isPolled(client, run.taskQueue, Date.now() - since > queryTimeout ? since : undefined)) &&
    !(await records.haveWorkersLeft(run.taskQueue));
  if (isServed && !stall) return findStoreOutage(client, run);
  const { code, message } = stall ?? noWorkerError(run.taskQueue);
  return { code, message };
}

/** Without the store, one query costs less than a workflow that reads it. */
async function statusByQuery(records: Records, found: FoundTask, run: Run): Promise<TaskStatus> {
  const { temporal } = records;
  try {
    const [status, warning] = await Promise.all([queryStatus(temporal, run), findStoreOutage(temporal, run)]);
    return await withActivities(temporal, run, status, warning);
  } catch (error) {
    if (!(error instanceof YnuoError)) throw error;
    const logged = isUnanswered(error) ? undefined : await readThroughWorker(records, found);
    const warning = { code: error.code, message: error.message };
    return { ...logged, state: stateOf(run), steps: logged?.steps ?? [], waitingFor: requestsInMemo(run), warning };
  }
}

async function readThroughWorker(records: Records, { ref, run }: FoundTask): Promise<TaskStatus | undefined> {
  const read = records.viaWorker(run?.taskQueue ?? records.taskQueue);
  return (await read('readStatus', ref).catch(() => undefined))?.status;
}

async function statusOfEnded(records: Records, found: FoundTask): Promise<TaskStatus> {
  const { status: state, steps } = await awaitResult(records, found);
  const last = await lastStatus(records, found).catch(async (error) => {
    if (hasCode(error, 'task_stalled')) return readThroughWorker(records, found);
    if (!(await records.isUnreachable(error))) throw error;
  });
  const known = new Map(last?.steps.map(({ waitsFor: _, ...step }) => [step.id, step]));
  return { ...last, state, steps: steps.map((step) => ({ ...known.get(step.id), ...step })), waitingFor: [] };
}

/** What the result lacks: labels, orders and the record. */
async function lastStatus(records: Records, found: FoundTask): Promise<TaskStatus | undefined> {
  const read = await records.of(found);
  if (read.isDirect || !found.run) return (await read('readStatus', found.ref))?.status;
  return (await isPolled(records.temporal, found.taskQueue)) ? queryStatus(records.temporal, found.run) : undefined;
}

function queryStatus(client: Client, { workflowId, taskQueue }: Run): Promise<TaskStatus> {
  const query = (): Promise<TaskStatus> => client.workflow.getHandle(workflowId).query('status');
  return requireWorker(client, taskQueue, queryTimeout, (stop) =>
    Promise.race([retryWhileOverloaded(query), watchForStall(client, workflowId, stop)]),
  ).catch((error) => {
    // The SDK gives this class to every query that a worker fails, as it does one whose history it can't replay.
    if (error instanceof QueryNotRegisteredError) throw stalledError(workflowId, error.message);
    throw grpcCodeOf(error) === failedPrecondition ? stalledError(workflowId) : error;
  });
}

/** The workflow sees neither the server's retries nor a tool's progress, so both are read from its pending activities. */
async function withActivities(client: Client, run: Run, status: TaskStatus, warning?: Reason): Promise<TaskStatus> {
  const progress = new Map<string, Json>();
  for (const activity of run.raw.pendingActivities ?? []) {
    const details = activity.state === started ? await readHeartbeat(client, run, activity) : undefined;
    if (details) progress.set(details.stepId, details.progress);
  }
  const steps = status.steps.map((step) =>
    step.status === 'running' && progress.has(step.id) ? { ...step, progress: progress.get(step.id) } : step,
  );
  return withRetries(client, run, { ...status, steps, ...(warning && { warning }) });
}

async function withRetries(client: Client, run: Run, status: TaskStatus): Promise<TaskStatus> {
  // A hook runs beside the task, which doesn't wait for it.
  const pending = (run.raw.pendingActivities ?? []).filter(
    ({ activityType: type }) => type?.name !== activityType('onWaiting'),
  );
  const due = pending.filter(({ state, attempt }) => state === scheduled && (attempt ?? 1) > 1);
  if (due.length === 0) return status;
  const retrying = await Promise.all(
    due.map(async (activity) => ({
      attempt: activity.attempt ?? 2,
      message: (await readLastFailure(client, run, activity)) ?? 'It failed.',
    })),
  );
  const onlyRetries = due.length === pending.length && canMove(status.state, 'waiting_retry');
  return { ...status, retrying, state: onlyRetries ? 'waiting_retry' : status.state };
}

/**
 * Why the task waits for the store, which the store itself can't say. An activity that can be retried has failed with the
 * cause, and one that holds a result has it in its heartbeats.
 */
async function findStoreOutage(client: Client, run: Run): Promise<Reason | undefined> {
  for (const activity of run.raw.pendingActivities ?? []) {
    const code = activity.lastFailure?.applicationFailureInfo?.type;
    if (activity.state === scheduled && (code === 'store_unwritable' || code === 'store_unreachable'))
      return { code, message: (await readLastFailure(client, run, activity)) ?? '' };
    const details = activity.state === scheduled ? undefined : await readHeartbeat(client, run, activity);
    if (details?.outage) return details.outage;
  }
  return undefined;
}

async function readHeartbeat(client: Client, run: Run, activity: Activity): Promise<Heartbeat | undefined> {
  const [payload] = activity.heartbeatDetails?.payloads ?? [];
  return payload && readPayload<Heartbeat | undefined>(client, payload, codecContext(client, run, activity));
}

function readLastFailure(client: Client, run: Run, activity: Activity): Promise<string | undefined> {
  return readFailureMessage(client, activity.lastFailure, codecContext(client, run, activity));
}

function codecContext({ options: { namespace } }: Client, { workflowId }: Run, { activityId }: Activity) {
  return { type: 'activity', namespace, workflowId, activityId: activityId ?? '', isLocal: false } as const;
}
