// The console's two lists: a page of the open requests with their counts, and the tasks with what is wrong with each.
import { type Kysely, type RawBuilder, sql } from 'kysely';
import type {
  ConsoleReads,
  InboxCounts,
  InboxPage,
  InboxQuery,
  RootFacts,
  TaskRow,
  Trouble,
} from '../core/contracts/console.js';
import type { Effect, Wait } from '../core/task.js';
import { listEffects, updateEffects } from '../platform/store/effects/effects.js';
import { findUnsettledWrites, selectUnsettledWrites } from '../platform/store/fleet/gauges.js';
import { principalKey } from '../platform/store/owners.js';
import type { Database } from '../platform/store/schema.js';
import type { Store } from '../platform/store/store.js';
import { hasWords, type Needs, personKey, requestersOf } from '../platform/store/tasks/requests.js';
import { troubleIn } from '../platform/store/tasks/task-columns.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import { selectRoots } from './task-lists.js';
import { foldTask } from './task-state.js';

export async function readInbox({ db }: Store, query: InboxQuery, pageChars: number): Promise<InboxPage> {
  const { namespace, principal, agent, ofAgent, kind, tool, mine, newestFirst, after, limit } = query;
  const inScope = db
    .selectFrom('requests')
    .where(sql<boolean>`kind is not null`)
    .where('namespace', '=', namespace)
    .$if(principal !== undefined, (rows) => rows.where('principal', '=', principalKey(principal)))
    .$if(agent !== undefined, (rows) => rows.where('agent', '=', agent ?? ''));
  const isFound = sql<boolean>`(${sql.join(
    [
      hasWords(query.search),
      ...Object.entries({ kind, tool, agent: ofAgent }).flatMap(([name, value]) =>
        value === undefined ? [] : [sql`${sql.ref(name)} = ${value}`],
      ),
    ],
    sql` and `,
  )})`;
  const isFree = isNotExcluded(query);

  // One pass gives every count. Requests need few different sets of permissions, so those are judged here.
  const groups = await inScope
    .select(['kind', 'tool', 'agent', 'needs', countIf(sql`1 = 1`).as('all'), countIf(isFree).as('free')])
    .select(countIf(mine ? sql`${isFound} and ${isFree}` : isFound).as('found'))
    .groupBy(['kind', 'tool', 'agent', 'needs'])
    .execute();
  const held = groups.filter(({ needs }) => holds(query, JSON.parse(needs)));
  const counts: InboxCounts = {
    all: sum(groups, 'all'),
    mine: sum(held, 'free'),
    kinds: tally(groups, 'kind'),
    tools: tally(groups, 'tool'),
    agents: tally(groups, 'agent'),
  };
  const matching = sum(mine ? held : groups, 'found');
  if (matching === 0) return { requests: [], matching, counts };

  const [direction, follows] = newestFirst ? (['desc', sql`<`] as const) : (['asc', sql`>`] as const);
  const rows = await inScope
    .select(['key', 'root', 'asked_at', 'wait'])
    .where(isFound)
    .$if(mine === true, (some) => some.where(isFree).where('needs', 'in', [...new Set(held.map(({ needs }) => needs))]))
    .$if(after !== undefined, (some) =>
      some.where(sql<boolean>`(asked_at, key) ${follows} (${after?.at}, ${after?.key})`),
    )
    .orderBy('asked_at', direction)
    .orderBy('key', direction)
    .limit(limit + 1)
    .execute();
  let chars = 0;
  const page = rows.slice(0, limit).filter(({ wait }, index) => {
    chars += (wait?.length ?? 0) + 1_000;
    return index === 0 || chars <= pageChars;
  });
  const roots = await readRoots(
    db,
    page.map(({ root }) => root),
  );
  const requests = page.flatMap(({ root: key, asked_at: askedAt, wait }) => {
    const root = roots.get(key);
    return root ? [{ wait: JSON.parse(wait as string) as Wait, askedAt, root }] : [];
  });
  const last = page.length < rows.length ? page.at(-1) : undefined;
  return { requests, next: last && { at: last.asked_at, key: last.key }, matching, counts };
}

/** The user has neither asked for the call nor approved it yet. */
function isNotExcluded({ decider }: InboxQuery): RawBuilder<boolean> {
  const person = `%${personKey(decider?.id ?? '')}%`;
  if (decider?.mayApproveOwn) return sql`(agreed not like ${person})`;
  return sql`(agreed not like ${person} and requesters not like ${person})`;
}

function holds({ decider }: InboxQuery, { oneOf, allOf }: Needs): boolean {
  const has = (name: string): boolean => decider?.permissions?.includes(name) ?? false;
  return decider !== undefined && allOf.every(has) && (oneOf.length === 0 || oneOf.some(has));
}

function countIf(condition: RawBuilder<unknown>): RawBuilder<number> {
  return sql`count(*) filter (where ${condition})`;
}

function sum<Name extends string>(groups: Record<Name, number>[], name: Name): number {
  return groups.reduce((total, group) => total + Number(group[name]), 0);
}

function tally<Name extends string>(
  groups: (Record<Name, string | null> & { all: number })[],
  name: Name,
): Record<string, number> {
  const totals = new Map<string, number>();
  for (const group of groups) {
    const value: string | null = group[name];
    if (value !== null) totals.set(value, (totals.get(value) ?? 0) + Number(group.all));
  }
  return Object.fromEntries(totals);
}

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
