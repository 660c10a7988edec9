// What the store can't know by itself: the tasks that no worker has taken, and those that were stopped from outside.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import type { PageQuery, RootFacts, TaskRow } from '../../core/contracts/console.js';
import { searchAttributes } from '../../core/names.js';
import { foundIn, type Reader, type Records } from '../reads/records.js';
import { findDescription, hasBegun, isOpen, isRepeat } from '../temporal/describe.js';
import { isOneOf, isRunning, listNarrowed, listRuns } from '../temporal/list-runs.js';
import { labelsOf, principalOf } from '../temporal/run-owner.js';

interface Sweep {
  at: number;
  /** When the latest one began that got to its end. */
  doneUntil?: number;
  lookedAt: LRUCache<string, true>;
}

const runsAtOnce = 100;
/** The lists come from the store, so a server that is down may hold them up no longer. */
const timeToList = 2_000;
const sweepInterval = 5_000;
/** A list may show a run's end this much later. */
const visibilityLag = 60_000;
/** Temporal keeps a closed run for at least this long. */
const shortestRetention = 3_600_000;

const sweeps = new WeakMap<Records, Sweep>();

/** Those among the latest runs of the namespace. None where Temporal doesn't answer. */
export function listUnbegun(records: Records, query: PageQuery & { dryRun?: boolean }): Promise<TaskRow[]> {
  const { temporal } = records;
  const list = async (): Promise<TaskRow[]> => {
    const rows: TaskRow[] = [];
    for (const run of await latestWithoutState(temporal)) {
      if (hasBegun(run) || isRepeat(run) || run.memo?.controller) continue;
      const row = await summariseUnbegun(temporal, run);
      if (isWanted(row, query)) rows.push(row);
    }
    return rows;
  };
  return temporal.withDeadline(Date.now() + timeToList, list).catch(() => []);
}

async function latestWithoutState(client: Client): Promise<WorkflowExecutionInfo[]> {
  const runs: WorkflowExecutionInfo[] = [];
  for await (const run of listNarrowed(client, [isRunning], `${searchAttributes.state.name} IS NULL`))
    if (runs.push(run) === runsAtOnce) break;
  return runs;
}

export async function summariseUnbegun(client: Client, run: Omit<WorkflowExecutionInfo, 'raw'>): Promise<TaskRow> {
  const { agent = '', goal } = (run.memo ?? {}) as { agent?: string; goal?: string };
  const title = goal || (agent ? `A task of ${agent}` : 'A new task');
  return {
    ...{ taskId: run.workflowId, key: '', title, agent, startedAt: run.startTime.getTime() },
    ...(await labelsOf(client, run)),
    principal: await principalOf(client, run),
    ...{ requesters: [], state: 'created', asks: 0, trouble: {} },
  };
}

function isWanted(
  row: TaskRow,
  { principal, agent, ofAgent, dryRun, search = '' }: PageQuery & { dryRun?: boolean },
): boolean {
  const labels = Object.entries(row.labels ?? {}).map((label) => label.join('='));
  const text = [row.taskId, row.principal, row.title, ...labels].join('\n').toLowerCase();
  return (
    [agent, ofAgent].every((name) => name === undefined || name === row.agent) &&
    (principal === undefined || principal === row.principal) &&
    Boolean(dryRun) === Boolean(row.dryRun) &&
    search
      .toLowerCase()
      .split(/\s+/)
      .every((word) => text.includes(word))
  );
}

/**
 * Tells the store of the tasks that were terminated or timed out. Temporal may have forgotten one long ago, so the old
 * ones of those that are `shown` are looked up singly. It never fails: the next call tries again.
 */
export async function noteStoppedTasks(records: Records, read: Reader, shown: RootFacts[]): Promise<void> {
  const now = Date.now();
  const sweep = sweeps.get(records) ?? { at: 0, lookedAt: new LRUCache({ max: 20_000, ttl: shortestRetention }) };
  sweeps.set(records, sweep);
  try {
    for (const task of shown) {
      if (now - task.startedAt < shortestRetention || sweep.lookedAt.has(task.key)) continue;
      sweep.lookedAt.set(task.key, true);
      await noteIfStopped(records, read, task);
    }
    if (now - sweep.at < sweepInterval) return;
    sweep.at = now;
    const since = sweep.doneUntil && new Date(sweep.doneUntil - visibilityLag).toISOString();
    const conditions = isOneOf('ExecutionStatus', ['Terminated', 'TimedOut']);
    if (since) conditions.push(`CloseTime >= '${since}'`);
    const ids: string[] = [];
    for await (const run of listRuns(records.temporal, conditions)) ids.push(run.workflowId);
    while (ids.length > 0) {
      const unended = await read('findUnended', { namespace: records.namespace, taskIds: ids.splice(0, runsAtOnce) });
      for (const task of unended) await noteIfStopped(records, read, task);
    }
    sweep.doneUntil = now;
  } catch {}
}

/** A reset leaves a terminated run behind too, so the latest run decides. */
export async function noteIfStopped(
  { temporal, namespace }: Records,
  read: Reader,
  { taskId, key }: { taskId: string; key: string },
): Promise<void> {
  const latest = await findDescription(temporal, taskId);
  const run = latest && (foundIn(namespace, latest).ref.key ?? key) === key ? latest : undefined;
  if (!run || !isOpen(run)) await read('noteStopped', { taskId, key, at: run?.closeTime?.getTime() });
}
