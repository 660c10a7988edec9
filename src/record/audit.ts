// Reads the audit. A query uses one index, and the rest of the filter is applied here, so no planner can choose badly.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Kysely, type Selectable, type SelectQueryBuilder, sql } from 'kysely';
import {
  type AuditEntry,
  type AuditFilter,
  type AuditReads,
  auditedTypes,
  type CallTrace,
} from '../core/contracts/audit.js';
import { hasCode, YnuoError } from '../core/errors.js';
import type { CallData, TaskEvent } from '../core/events.js';
import { hasLabels } from '../core/labels.js';
import { isWithinTask } from '../core/names.js';
import { quote, suggest } from '../core/suggest.js';
import { unindexed } from '../platform/store/database/dialect.js';
import { rowsAtOnce, toolColumn } from '../platform/store/log/events.js';
import { principalKey } from '../platform/store/owners.js';
import type { Database } from '../platform/store/schema.js';
import type { Store } from '../platform/store/store.js';
import { findLabelled, isLabelUsed, labelNames } from '../platform/store/tasks/task-columns.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import { fewestOf, maxRoots } from './task-lists.js';

type Row = Selectable<Database['events']>;
/** The tasks of one tree, by ID. */
type Tree = Map<string, Pick<TaskRecord, 'agent' | 'path' | 'principal' | 'labels' | 'dryRun'>>;

/** So that no query of a walk through the log runs for long, however few rows it finds. */
const positionsAtOnce = 100_000;
/** A read returns what it has found after this time, and its caller asks again. */
const timeToSearch = 1_000;
/** A page of the audit is in memory whole. */
const maxPageChars = 4_000_000;
/** Three values of this size fit the reply of a worker. */
const maxValueChars = 64_000;

export async function readAudit(
  store: Store,
  { after, ...filter }: Parameters<AuditReads['readAudit']>[0],
  pageChars: number,
): ReturnType<AuditReads['readAudit']> {
  const roots = await findRoots(store, filter);
  const span = roots ? undefined : await findSpan(store.db, filter);
  if (roots?.length === 0 || span?.count === 0) return { entries: [] };
  const entries: AuditEntry[] = [];
  let room = Math.min(pageChars, maxPageChars);
  for (let [from, until] = [Math.max(after, (span?.first ?? 0) - 1), Date.now() + timeToSearch]; ; await nextTurn()) {
    const { rows, next } = await readRows(store, filter, { roots, after: from, last: span?.last });
    const trees = await loadTrees(store, rows);
    for (const row of rows) {
      const tree = trees.get(row.root);
      const entry = toEntry(row, tree);
      if (!matches(entry, tree, filter)) continue;
      // The attempt before a result has the same arguments.
      if (entry.data && entry.type !== 'tool_result') await loadValue(store, row.root, entry.data, 'input');
      entries.push(entry);
      room -= JSON.stringify(entry).length;
      if (room <= 0) return { entries, next: row.position };
    }
    if (next === undefined || Date.now() > until) return { entries, next };
    from = next;
  }
}

/** The root tasks that the filter leaves at most, where an index gives few enough of them. */
async function findRoots({ db, tasks }: Store, filter: AuditFilter): Promise<string[] | undefined> {
  const { taskId, labels = {}, principal, agent } = filter;
  const lists: string[][] = [];
  for (const [name, value] of Object.entries(labels)) {
    const roots = await findLabelled(db, [name, value], maxRoots);
    if (roots.length === 0 && !(await isLabelUsed(db, name)))
      throw new YnuoError('unknown_label', `No task has a label ${quote(name)}.${suggest(name, await labelNames(db))}`);
    lists.push(roots);
  }
  if (taskId !== undefined) {
    const task = await tasks.locate(taskId);
    if (task) return [task.root];
    const causes = 'It has not begun, or has been pruned or erased. `ynuo list` shows the IDs.';
    throw new YnuoError('unknown_task', `The store has no task ${quote(taskId)}. ${causes}`);
  }
  const rootsOf = async (query: SelectQueryBuilder<Database, never, { root: string }>): Promise<string[]> =>
    (await query.limit(maxRoots).execute()).map(({ root }) => root);
  const all = db.selectFrom('tasks').select('root');
  if (principal !== undefined) {
    const key = principalKey(principal);
    // The halts that name a principal lie under their key.
    lists.push([key, ...(await rootsOf(all.where('principal', '=', key)))]);
  }
  if (agent !== undefined) {
    const own = all.where('agent', '=', agent);
    const halts = db.selectFrom('events').select('root').distinct().where('task_id', '=', sql.lit(''));
    // Root tasks and sub-agents each have their own index.
    const queries = [own.where('listed_at', 'is not', null), own.where('listed_at', 'is', null), halts];
    lists.push((await Promise.all(queries.map(rootsOf))).flat());
  }
  return fewestOf(lists);
}

/** Where in the log the rows of the period lie, unless they are so many that a walk is no loss. */
async function findSpan(
  db: Kysely<Database>,
  { since, until }: AuditFilter,
): Promise<{ first: number; last: number; count: number } | undefined> {
  if (since === undefined && until === undefined) return undefined;
  const rows = db
    .selectFrom('events')
    .select('position')
    .where('at', '>=', since ?? 0)
    .where('at', '<', until ?? Number.MAX_SAFE_INTEGER)
    .limit(positionsAtOnce);
  const span = await db
    .selectFrom(rows.as('rows'))
    .select(({ fn }) => [
      fn.min('position').as('first'),
      fn.max('position').as('last'),
      fn.countAll<number>().as('count'),
    ])
    .executeTakeFirstOrThrow();
  return span.count < positionsAtOnce ? span : undefined;
}

async function readRows(
  { db }: Store,
  { tool, since, until }: AuditFilter,
  { roots, after, last }: { roots?: string[]; after: number; last?: number },
): Promise<{ rows: Row[]; next?: number }> {
  let query = db.selectFrom('events').selectAll().where('position', '>', after).where('type', 'in', auditedTypes);
  if (since !== undefined) query = query.where(unindexed('at'), '>=', since);
  if (until !== undefined) query = query.where(unindexed('at'), '<', until);
  if (last !== undefined) query = query.where('position', '<=', last);
  let end: number | undefined;
  if (roots) {
    query = query.where('root', 'in', roots);
    // An expression, so that the index of tools is left alone.
    if (tool !== undefined) query = query.where(sql<string>`tool || ''`, '=', toolColumn(tool));
  } else if (tool !== undefined) query = query.where('tool', '=', toolColumn(tool));
  else {
    const later = db.selectFrom('events').select('position').orderBy('position').limit(1);
    end = (await later.where('position', '>', after + positionsAtOnce).executeTakeFirst())?.position;
    if (end !== undefined) query = query.where('position', '<=', end);
  }
  const rows = await query.orderBy('position').limit(rowsAtOnce).execute();
  if (rows.length === rowsAtOnce) return { rows, next: rows.at(-1)?.position };
  return { rows, next: end !== undefined && end < (last ?? Number.POSITIVE_INFINITY) ? end : undefined };
}

async function loadTrees({ db }: Store, rows: Row[]): Promise<Map<string, Tree>> {
  const trees = new Map(rows.map(({ root }): [string, Tree] => [root, new Map()]));
  if (trees.size === 0) return trees;
  const tasks = db.selectFrom('tasks').select(['root', 'task_id', 'record']);
  for (const { root, task_id, record } of await tasks.where('root', 'in', [...trees.keys()]).execute()) {
    const { agent, path, principal, labels, dryRun }: TaskRecord = JSON.parse(record);
    trees.get(root)?.set(task_id, { agent, path, principal, labels, dryRun });
  }
  return trees;
}

function toEntry({ position, at, task_id, type, tool, entry }: Row, tree: Tree = new Map()): AuditEntry {
  const { stepId, message, data } = JSON.parse(entry);
  const root = [...tree.values()].find(({ path }) => path === '');
  const about = root
    ? { taskId: task_id, agent: tree.get(task_id)?.agent, principal: root.principal?.id, labels: root.labels }
    : { taskId: task_id || undefined, agent: data?.agent, principal: data?.principal ?? undefined };
  const fields = {
    ...{ position, at: new Date(at).toISOString(), type, tool: data?.tool ?? tool ?? undefined, ...about },
    ...{ dryRun: root?.dryRun === undefined ? undefined : true, stepId, message, data },
  };
  // As they would come through a worker.
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as AuditEntry;
}

function matches(entry: AuditEntry, tree: Tree | undefined, filter: AuditFilter): boolean {
  const { taskId, labels, tool, agent, principal } = filter;
  const isUnder = (id: string): boolean => isWithinTask(entry.taskId ?? '', id);
  const isAgents = (): boolean =>
    entry.agent === agent || [...(tree ?? [])].some(([id, task]) => task.agent === agent && isUnder(id));
  return (
    (taskId === undefined ? !entry.dryRun : isUnder(taskId)) &&
    hasLabels(entry.labels, labels) &&
    (tool === undefined || entry.tool === tool) &&
    (principal === undefined || entry.principal === principal) &&
    (agent === undefined || isAgents())
  );
}

/** Puts a stored value beside its reference, unless it is very large. An export then stands without the store. */
async function loadValue(store: Store, root: string, holder: object, name: string): Promise<void> {
  const ref: unknown = Reflect.get(holder, `${name}Ref`);
  if (typeof ref !== 'string') return;
  try {
    const { text, length } = await store.artifacts.getText(ref, root, 0, maxValueChars);
    if (length <= maxValueChars) Reflect.set(holder, name, JSON.parse(text));
  } catch (error) {
    // Its task may just have been pruned.
    if (!hasCode(error, 'artifact_missing')) throw error;
  }
}

// From one call back to the request, the sources, the approvers and the decision. It reads only what the log has masked.

export async function traceCall(store: Store, requestId: string): Promise<CallTrace> {
  const { root, entries } = await findEntries(store, requestId);
  const [first, record] = [entries[0], await store.tasks.get(root)];
  if (!first?.taskId || !record)
    throw new YnuoError(
      'unknown_request',
      `The store has no call with the request ID ${quote(requestId)}. Its task may have been pruned or erased. \`ynuo audit\` shows the IDs.`,
    );
  const latest = entries.findLast(({ type }) => type === 'tool_call') ?? first;
  const { input, inputRef, origins = [], approvals = [], effect } = (latest.data ?? {}) as Partial<CallData>;
  const [began] = await store.events.read(root, { types: ['task'], taskId: record.taskId, limit: 1 });
  const { path, messageId, ...asked } = began?.data ?? {};
  const { principal, labels, dryRun, taskId, tool } = first;
  const at = new Date(record.startedAt).toISOString();
  const request = { taskId: record.taskId, at, ...asked, principal, session: record.session, labels, dryRun };
  const chosen = effect === 'undo' ? undefined : await findDecision(store, root, first);
  const decision = chosen && { at: chosen.at, ...chosen.data };
  const trace = { requestId, tool, taskId, input, inputRef, request, origins, approvals, decision, entries };
  await loadValue(store, root, trace, 'input');
  await loadValue(store, root, request, 'input');
  if (decision) await loadValue(store, root, decision, 'instructions');
  return trace;
}

async function findEntries(store: Store, requestId: string): Promise<{ root: string; entries: AuditEntry[] }> {
  // A call that was never sent is not in the ledger.
  const rootIn = (table: 'calls' | 'events'): Promise<{ root: string } | undefined> =>
    store.db.selectFrom(table).select('root').where('request_id', '=', requestId).limit(1).executeTakeFirst();
  const { root = '' } = (await rootIn('calls')) ?? (await rootIn('events')) ?? {};
  const rows = await store.db
    .selectFrom('events')
    .selectAll()
    .where('root', '=', root)
    .where('type', 'in', auditedTypes)
    .where('entry', 'like', `%${requestId.replaceAll(/[^\w-]/g, '%')}%`)
    .orderBy('position')
    .execute();
  const tree = (await loadTrees(store, rows)).get(root);
  return { root, entries: rows.map((row) => toEntry(row, tree)).filter(({ data }) => data?.requestId === requestId) };
}

/** The last before the call that chose a call for its step, or wrote that step. */
async function findDecision(store: Store, root: string, call: AuditEntry): Promise<TaskEvent<'decision'> | undefined> {
  let found: TaskEvent<'decision'> | undefined;
  for await (const event of store.events.all(root, { types: ['decision'], taskId: call.taskId })) {
    if (event.position > call.position) break;
    const { role, action, input, item } = event.data;
    const isOwn = event.stepId === call.stepId && item === call.data?.item;
    const choseCall = isOwn && (action === 'call' || (role === 'reflector' && action === 'retry' && 'tool' in input));
    const wroteStep = Array.isArray(input.steps) && input.steps.includes(call.stepId ?? '');
    const madePlan = (role === 'planner' && action !== 'ask') || action === 'use_template';
    if (choseCall || madePlan || (role === 'replanner' && wroteStep)) found = event;
  }
  return found;
}
