// Finds tasks for clients. Each query runs on an index, so only a session without its principal takes longer in a large store.
import { type Expression, type Kysely, sql } from 'kysely';
import type { RecordedTask, RecordFilter, RecordReads, TaskRef } from '../core/contracts/record.js';
import { clip } from '../core/json.js';
import { callerKey } from '../platform/digest.js';
import { scrub } from '../platform/redaction/scrub.js';
import { contains, unindexed } from '../platform/store/database/dialect.js';
import { principalKey } from '../platform/store/owners.js';
import type { Database } from '../platform/store/schema.js';
import { findLabelled, hasLabel } from '../platform/store/tasks/task-columns.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';

/** Up to this many root tasks are looked up and sorted. For more, a walk in the wanted order soon finds enough. */
export const maxRoots = 2_000;
const askingAtOnce = 100;
/** As in a task's memo. */
const goalChars = 120;
/** SQLite refuses a very long pattern. */
const patternChars = 200;

function selectTasks(db: Kysely<Database>) {
  return db.selectFrom('tasks').select(['record', 'ending']);
}

function summarise({ record, ending }: { record: string; ending: string | null }): RecordedTask {
  const task: TaskRecord = JSON.parse(record);
  const { key, taskId, namespace, taskQueue, agent, principal, context, session, labels, goal, startedAt } = task;
  return {
    ...{ key, taskId, namespace, taskQueue, agent, session, labels, startedAt },
    dryRun: task.dryRun === undefined ? undefined : true,
    principal: principal?.id,
    permissions: principal?.permissions,
    caller: callerKey({ principal, context }),
    goal: clip(scrub(goal), goalChars),
    ending: ending === null ? undefined : JSON.parse(ending),
  };
}

export async function findTask(db: Kysely<Database>, { taskId, key }: TaskRef): Promise<RecordedTask | undefined> {
  const row = await selectTasks(db)
    .select(['key', 'root'])
    .where(key === undefined ? 'task_id' : 'key', '=', key ?? taskId)
    .orderBy('started_at', 'desc')
    .limit(1)
    .executeTakeFirst();
  if (!row || row.key === row.root) return row && summarise(row);
  const root = await db.selectFrom('tasks').select('task_id').where('key', '=', row.root).executeTakeFirst();
  return { ...summarise(row), rootTaskId: root?.task_id };
}

/** The shortest of these lists of root tasks, unless each has been cut off at `maxRoots`. */
export function fewestOf(lists: string[][]): string[] | undefined {
  return lists.sort((a, b) => a.length - b.length).find(({ length }) => length < maxRoots);
}

/** The latest first. With `among`, the query starts from those keys, and otherwise it walks an index in that order. */
export function selectRoots(
  db: Kysely<Database>,
  { namespace, principal, agent, labels = {}, dryRun, after }: RecordFilter,
  among?: string[] | Expression<{ key: string }>,
) {
  const { at = Number.MAX_SAFE_INTEGER, key = '' } = after ?? {};
  const listedAt = among ? unindexed('listed_at') : sql.ref<number>('listed_at');
  return selectTasks(db)
    .$if(among !== undefined, (query) => query.where('key', 'in', among as string[]))
    .where(listedAt, '<=', at)
    .where(({ or, eb }) => or([eb(listedAt, '<', at), eb('key', '>', key)]))
    .where('namespace', '=', namespace)
    .where('dry_run', dryRun ? 'is not' : 'is', null)
    .where(({ and }) => and(Object.entries(labels).map((label) => hasLabel(db, label))))
    .$if(principal !== undefined, (query) => query.where('principal', '=', principalKey(principal)))
    .$if(agent !== undefined, (query) => query.where('agent', '=', agent ?? ''))
    .orderBy(listedAt, 'desc')
    .orderBy('key');
}

export async function listTasks(
  db: Kysely<Database>,
  { session, limit, ...filter }: Parameters<RecordReads['listTasks']>[0],
): Promise<RecordedTask[]> {
  const labels = Object.entries(filter.labels ?? {});
  const among = fewestOf(await Promise.all(labels.map((label) => findLabelled(db, label, maxRoots))));
  if (among?.length === 0) return [];
  // The column of the session is a digest that has the agent and the principal in it too.
  const inRecord = [...`"session":${JSON.stringify(session)}`].slice(0, patternChars).join('');
  const rows = await selectRoots(db, filter, among)
    .$if(session !== undefined, (query) => query.where(contains('record', inRecord)))
    .limit(limit)
    .execute();
  return rows.map(summarise);
}

export async function listAsking(db: Kysely<Database>, filter: RecordFilter): Promise<RecordedTask[]> {
  // The filters stay out of the query, or its planner might walk an agent's every task in place of those that ask.
  const { namespace, principal, agent } = filter;
  for (let { after } = filter; ; ) {
    const asking = selectRoots(db, { namespace, after }).where(sql<boolean>`asked_at is not null`);
    const tasks = (await asking.limit(askingAtOnce).execute()).map(summarise);
    const fitting = tasks.filter(
      (task) => (agent ?? task.agent) === task.agent && (principal ?? task.principal) === task.principal,
    );
    const last = tasks.at(-1);
    if (fitting.length > 0 || !last) return fitting;
    after = { at: last.startedAt, key: last.key };
  }
}

/** Hops along the index, from each name to the next. */
export async function agentsWithTasks(db: Kysely<Database>): Promise<string[]> {
  const agents: string[] = [];
  for (;;) {
    const next = await db
      .selectFrom('tasks')
      .select('agent')
      .where('listed_at', 'is not', null)
      .where('agent', '>', agents.at(-1) ?? '')
      .orderBy('agent')
      .limit(1)
      .executeTakeFirst();
    if (!next) return agents;
    agents.push(next.agent);
  }
}
