// Reads the audit. A query uses one index, and the rest of the filter is applied here, so no planner can choose badly.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Selectable, sql } from 'kysely';
import { type AuditEntry, type AuditFilter, type AuditReads, auditedTypes } from '../core/contracts/audit.js';
import { hasCode, YnuoError } from '../core/errors.js';
import { hasLabels } from '../core/labels.js';
import { isWithinTask } from '../core/names.js';
import { quote, suggest } from '../core/suggest.js';
import { rowsAtOnce, toolColumn } from '../platform/store/events.js';
import { isLabelUsed, labelNames, selectLabelled } from '../platform/store/labels.js';
import { principalKey } from '../platform/store/owners.js';
import type { Database } from '../platform/store/schema.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks.js';

type Row = Selectable<Database['events']>;
/** The tasks of one tree, by ID. */
type Tree = Map<string, Pick<TaskRecord, 'agent' | 'path' | 'principal' | 'labels' | 'dryRun'>>;

/** Each page sorts the entries of the tasks that it names. For more tasks than this, one walk of the log is cheaper. */
const maxRoots = 2_000;
/** So that no query of such a walk runs for long, however few rows it finds. */
const positionsAtOnce = 100_000;
/** A read that has found nothing in this time returns, and its caller asks again. */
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
  if (roots?.length === 0) return { entries: [] };
  const entries: AuditEntry[] = [];
  let room = Math.min(pageChars, maxPageChars);
  for (let [from, until] = [after, Date.now() + timeToSearch]; ; await nextTurn()) {
    const { rows, next } = await readRows(store, filter, roots, from);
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
    if (next === undefined || entries.length > 0 || Date.now() > until) return { entries, next };
    from = next;
  }
}

/** The root tasks that the filter leaves at most, where an index gives few enough of them. */
async function findRoots({ db, tasks }: Store, filter: AuditFilter): Promise<string[] | undefined> {
  const { taskId, labels = {}, principal } = filter;
  const lists: string[][] = [];
  for (const [name, value] of Object.entries(labels)) {
    const rows = await selectLabelled(db, name, value).limit(maxRoots).execute();
    if (rows.length === 0 && !(await isLabelUsed(db, name)))
      throw new YnuoError('unknown_label', `No task has a label ${quote(name)}.${suggest(name, await labelNames(db))}`);
    lists.push(rows.map(({ root }) => root));
  }
  if (taskId !== undefined) {
    const task = await tasks.locate(taskId);
    if (task) return [task.root];
    const causes = 'It has not begun, or has been pruned or erased. `ynuo list` shows the IDs.';
    throw new YnuoError('unknown_task', `The store has no task ${quote(taskId)}. ${causes}`);
  }
  if (principal !== undefined) {
    const key = principalKey(principal);
    const rows = await db.selectFrom('tasks').select('root').where('principal', '=', key).limit(maxRoots).execute();
    // The halts that name a principal lie under their key.
    lists.push([key, ...rows.map(({ root }) => root)]);
  }
  return lists.sort((a, b) => a.length - b.length).find(({ length }) => length < maxRoots);
}

async function readRows(
  { db }: Store,
  { tool, since, until }: AuditFilter,
  roots: string[] | undefined,
  after: number,
): Promise<{ rows: Row[]; next?: number }> {
  let query = db.selectFrom('events').selectAll().where('position', '>', after).where('type', 'in', auditedTypes);
  if (since !== undefined) query = query.where('at', '>=', since);
  if (until !== undefined) query = query.where('at', '<', until);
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
  return { rows, next: rows.length === rowsAtOnce ? rows.at(-1)?.position : end };
}

export async function loadTrees({ db }: Store, rows: Row[]): Promise<Map<string, Tree>> {
  const trees = new Map(rows.map(({ root }): [string, Tree] => [root, new Map()]));
  if (trees.size === 0) return trees;
  const tasks = db.selectFrom('tasks').select(['root', 'task_id', 'record']);
  for (const { root, task_id, record } of await tasks.where('root', 'in', [...trees.keys()]).execute()) {
    const { agent, path, principal, labels, dryRun }: TaskRecord = JSON.parse(record);
    trees.get(root)?.set(task_id, { agent, path, principal, labels, dryRun });
  }
  return trees;
}

export function toEntry({ position, at, task_id, type, tool, entry }: Row, tree: Tree = new Map()): AuditEntry {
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
export async function loadValue(store: Store, root: string, holder: object, name: string): Promise<void> {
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
