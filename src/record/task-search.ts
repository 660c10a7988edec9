// The console's list of tasks, with what is wrong with each.

import { type Kysely, sql } from 'kysely';
import type { ConsoleReads, RootFacts, TaskRow, Trouble } from '../core/contracts/console.js';
import type { Effect } from '../core/task.js';
import { listEffects, updateEffects } from '../platform/store/effects.js';
import { findUnsettledWrites, selectUnsettledWrites } from '../platform/store/gauges.js';
import { hasWords, requestersOf } from '../platform/store/requests.js';
import type { Database } from '../platform/store/schema.js';
import type { Store } from '../platform/store/store.js';
import { troubleIn } from '../platform/store/task-columns.js';
import type { TaskRecord } from '../platform/store/tasks.js';
import { selectRoots } from './task-lists.js';
import { foldTask } from './task-state.js';

type Query = Parameters<ConsoleReads['searchTasks']>[0];
type Row = Pick<Database['tasks'], 'record' | 'title' | 'steered_by' | 'ending' | 'stopped_at' | 'troubled'>;

export async function readRoots(db: Kysely<Database>, keys: string[]): Promise<Map<string, RootFacts>> {
  if (keys.length === 0) return new Map();
  const roots = db.selectFrom('tasks').select(['key', 'record', 'title', 'steered_by']);
  return new Map((await roots.where('key', 'in', [...new Set(keys)]).execute()).map((row) => [row.key, factsOf(row)]));
}

function factsOf(row: Pick<Row, 'record' | 'title' | 'steered_by'>): RootFacts {
  const record: TaskRecord = JSON.parse(row.record);
  const { taskId, key, agent, principal, labels, startedAt } = record;
  return {
    ...{ taskId, key, agent, labels, startedAt },
    title: row.title ?? taskId,
    principal: principal?.id,
    permissions: principal?.permissions,
    dryRun: record.dryRun === undefined ? undefined : true,
    requesters: requestersOf(record, row.steered_by),
  };
}

export async function searchTasks(store: Store, query: Query): ReturnType<ConsoleReads['searchTasks']> {
  const { db } = store;
  const { namespace, ofAgent, only, limit } = query;
  const page = (among?: Parameters<typeof selectRoots>[2]) =>
    selectRoots(db, query, among)
      .where(hasWords(query.search))
      .$if(ofAgent !== undefined, (rows) => rows.where('agent', '=', ofAgent ?? ''))
      .$if(only === 'open', (rows) => rows.where('ending', 'is', null).where('stopped_at', 'is', null))
      .limit(limit + 1);
  // A literal, so that the planner can use the partial index.
  const marked = page().select('key').where('troubled', '=', sql.lit(1));
  const unsettled = selectUnsettledWrites(db, namespace).clearSelect().select(sql<string>`root`.as('key'));
  const troubled = db.selectFrom(marked.as('marked')).select('key').unionAll(unsettled);
  const found = await page(only === 'trouble' ? troubled : undefined)
    .select(['key', 'listed_at', 'title', 'steered_by', 'stopped_at', 'troubled'])
    .execute();
  const rows = found.slice(0, limit);
  const last = found.length > limit ? rows.at(-1) : undefined;
  const next = last && { at: last.listed_at ?? 0, key: last.key };
  if (rows.length === 0) return { tasks: [] };

  const open = new Set(rows.flatMap((row) => (row.ending === null && row.stopped_at === null ? row.key : [])));
  const keys = rows.map(({ key }) => key);
  const { unknown, undoFailed } = await findUnsettledWrites(store, namespace, (root) => open.has(root), keys);
  const tasks: TaskRow[] = [];
  for (const row of rows) {
    const { trouble, ...standing } = await standingOf(store, row);
    const count = (writes: { root: string }[]): number => writes.filter(({ root }) => root === row.key).length;
    const all = Object.entries({ ...trouble, unknownWrites: count(unknown), failedUndos: count(undoFailed) });
    const present: Trouble = Object.fromEntries(all.filter(([, value]) => value));
    if (only !== 'trouble' || Object.keys(present).length > 0) tasks.push({ ...standing, trouble: present });
  }
  // The columns say only which tasks may be in trouble.
  if (tasks.length === limit || !next) return { tasks, next };
  const rest = await searchTasks(store, { ...query, after: next, limit: limit - tasks.length });
  return { tasks: [...tasks, ...rest.tasks], next: rest.next };
}

async function standingOf(store: Store, row: Row): Promise<TaskRow> {
  const facts = factsOf(row);
  if (row.ending !== null) {
    const { status: state, at: endedAt } = JSON.parse(row.ending);
    const result = row.troubled ? await store.tasks.getResult(facts.key) : undefined;
    // The result of an earlier release has no steps.
    const steps = result && (result.steps ?? (await foldTask(store, facts))?.status().steps);
    const unknown = state === 'done' ? [] : (result?.effects?.filter(({ status }) => status === 'unknown') ?? []);
    const strandedWrites = countApplied(await updateEffects(store, unknown));
    return { ...facts, state, endedAt, asks: 0, trouble: { ...troubleIn({ ...result, steps }), strandedWrites } };
  }
  const { state = 'created', steps, waitingFor = [], warning } = (await foldTask(store, facts))?.status() ?? {};
  const trouble = troubleIn({ steps });
  if (row.stopped_at !== null) {
    const strandedWrites = countApplied(listEffects(await store.ledger.list(facts.key, '', ['write'])));
    return { ...facts, state: 'aborted', endedAt: row.stopped_at, asks: 0, trouble: { ...trouble, strandedWrites } };
  }
  return { ...facts, state, asks: waitingFor.length, trouble: { ...trouble, held: warning?.message } };
}

function countApplied(effects: Effect[]): number {
  return effects.filter(({ status, reused }) => status === 'applied' && !reused).length;
}
