// What the gauges read. Each query runs on an index that holds no task or call that has ended well.
import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import { isInDoubt, type LedgerEntry } from '../effects/ledger.js';
import { moveTotal } from '../effects/reservations.js';
import type { Database } from '../schema.js';
import type { Store } from '../store.js';

/** A task or sub-agent that has no result. It may have been terminated, which only Temporal knows. */
export interface UnendedTask {
  key: string;
  root: string;
  taskId: string;
  agent: string;
  /** Of the latest row in its root task's log. */
  position: number | null;
}

/** `per` is in milliseconds. */
export interface CapTerms {
  name: string;
  max: number;
  per?: number;
}

type Query<Row> = SelectQueryBuilder<Database, never, Row>;
type RootedWrite = LedgerEntry & { root: string };

const rowsAtOnce = 200;

/** Word for word as in the index `calls_unsettled`, or the planner can't use that. */
const mayBeUnsettled = sql<boolean>`effect = 'write' and (state in ('sent', 'unknown')
  or (state = 'retrying' and entry like '%"uncertain":true%') or entry like '%"undo_failed"%')`;

/** The page after `key`. */
export function selectUnendedTasks(db: Kysely<Database>, namespace: string, key: string): Query<UnendedTask> {
  return db
    .selectFrom('tasks')
    .select(['key', 'root', 'task_id as taskId', 'agent'])
    .select(({ selectFrom }) =>
      selectFrom('events')
        .select('position')
        .whereRef('events.root', '=', 'tasks.root')
        .orderBy('position', 'desc')
        .limit(1)
        .as('position'),
    )
    .where(sql<boolean>`ending is null and dry_run is null`)
    .where('namespace', '=', namespace)
    .where('key', '>', key)
    .orderBy('key')
    .limit(rowsAtOnce);
}

export function selectUnsettledWrites(
  db: Kysely<Database>,
  namespace: string,
): Query<{ root: string; entry: string; sequence: number }> {
  // As a value and not as a join, the task can't become the planner's starting point.
  const realNamespace = db
    .selectFrom('tasks')
    .select('namespace')
    .where('key', '=', sql.ref<string>('calls.root'))
    .where('dry_run', 'is', null);
  return db
    .selectFrom('calls')
    .select(['root', 'entry', 'sequence'])
    .where(mayBeUnsettled)
    .where(realNamespace, '=', namespace);
}

/** The writes that only a person can settle. */
export async function findUnsettledWrites(
  store: Store,
  namespace: string,
  isOpen: (root: string) => boolean,
  roots?: string[],
): Promise<Record<'unknown' | 'undoFailed', RootedWrite[]>> {
  const unknown: RootedWrite[] = [];
  const undoFailed: RootedWrite[] = [];
  const all = selectUnsettledWrites(store.db, namespace);
  for (const { root, entry, sequence } of await (roots ? all.where(sql.ref('root'), 'in', roots) : all).execute()) {
    const write: RootedWrite = { ...JSON.parse(entry), sequence, root };
    if (isUnknown(write, isOpen(root))) unknown.push(write);
    else if (write.undo?.status === 'undo_failed' && !(await isAccepted(store, root, write))) undoFailed.push(write);
  }
  return { unknown, undoFailed };
}

/** An open task will itself learn the outcome of an attempt in flight, or of a job that is not overdue. */
function isUnknown(write: LedgerEntry, isTaskOpen: boolean): boolean {
  const { state, awaits, deadline } = write;
  if (state === 'unknown') return !isTaskOpen || !awaits || awaits.expired === true;
  return isInDoubt(write) && !isTaskOpen && deadline < Date.now();
}

/** An operator has settled that the write stays in force, which only the log tells. */
async function isAccepted({ events }: Store, root: string, { requestId, sequence }: LedgerEntry): Promise<boolean> {
  for await (const { data } of events.all(root, { after: sequence, types: ['tool_outcome'] }))
    if (data.requestId === requestId && data.outcome === 'happened, by an operator') return true;
  return false;
}

/** A cap's totals that have an amount after `since`, the highest first. */
export function selectTotals(db: Kysely<Database>, name: string, since: number): Query<Database['cap_totals']> {
  const latest = db
    .selectFrom('reservations')
    .select('at')
    .where('scope', '=', sql.ref<string>('cap_totals.scope'))
    .orderBy('at', 'desc')
    .limit(1);
  return db
    .selectFrom('cap_totals')
    .selectAll()
    .where('name', '=', name)
    .where(latest, '>', since)
    .orderBy(sql`cast(used as numeric)`, 'desc')
    .limit(rowsAtOnce);
}

/** The highest sum that any `by` of the cap has now. */
export async function readHighestUse(db: Kysely<Database>, { name, per }: CapTerms): Promise<number> {
  const now = Date.now();
  const totals = selectTotals(db, name, per === undefined ? 0 : Math.floor(now - per));
  let highest = 0;
  for (let offset = 0; ; offset += rowsAtOnce) {
    const page = await totals.offset(offset).execute();
    for (const total of page) {
      // A stored sum only shrinks as its period moves on, so no later row can be higher.
      if (Number(total.used) <= highest) return highest;
      const { used } = await moveTotal(db, { ...total, per: per === undefined ? null : Math.ceil(per) }, now);
      highest = Math.max(highest, Number(used));
    }
    if (page.length < rowsAtOnce) return highest;
  }
}
