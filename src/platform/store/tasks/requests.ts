// The open requests to people, as rows that can be searched and counted. They follow the root task's log.
import { isDeepStrictEqual } from 'node:util';
import { type Kysely, type RawBuilder, sql } from 'kysely';
import { permissionsAsked, personOf, whoAsked } from '../../../core/approvers.js';
import type { LogEntry } from '../../../core/contracts/common.js';
import { type Requester, starterLabel } from '../../../core/contracts/console.js';
import { isObject } from '../../../core/json.js';
import type { Wait } from '../../../core/task.js';
import { digest } from '../../digest.js';
import { contains } from '../database/dialect.js';
import type { Database } from '../schema.js';
import type { TaskRecord } from './tasks.js';

type WaitEntry = LogEntry & { type: 'waiting' | 'wait_relayed' | 'wait_changed' | 'wait_closed' };

/** Of a request's arguments, question or plan. */
const charsSearched = 8_000;

/** The permissions that it takes to settle a request. An empty list asks for none. */
export interface Needs {
  oneOf: string[];
  allOf: string[];
}

/** Stands for a person in a column that lists several. */
export function personKey(name: string): string {
  return digest('person', personOf(name));
}

export function requestersOf({ principal, labels }: TaskRecord, steeredBy: string | null): Requester[] {
  const all = [principal?.id, labels?.[starterLabel], ...JSON.parse(steeredBy ?? '[]')].filter(Boolean);
  return all.map((one) => (typeof one === 'string' ? { by: one } : one));
}

/** Whose words or values this entry brings into the task. */
export function findRequester(taskId: string, entry: LogEntry): Requester | undefined {
  const { type, data, stepId, at: since = Date.now() } = entry;
  if (type === 'command')
    return data.by && ['replan', 'message', 'event'].includes(data.command) ? { by: data.by } : undefined;
  if (type === 'approved' && data.by && data.editedTool)
    return { by: data.by, since, edited: { taskId, stepId, tool: data.editedTool } };
  // The log doesn't say whether a result came with "happened".
  const gives =
    type === 'answered' ||
    (type === 'rejected' && data?.reason?.trim()) ||
    (type === 'resolved' && data.detail === 'happened');
  return gives && data?.by ? { by: data.by, since } : undefined;
}

/** Call it under the root task's lock. The open requests follow, because entries may arrive out of order. */
export async function addRequester(db: Kysely<Database>, root: string, added: Requester): Promise<void> {
  const task = await db.selectFrom('tasks').select(['record', 'steered_by']).where('key', '=', root).executeTakeFirst();
  if (!task) return;
  const record: TaskRecord = JSON.parse(task.record);
  const covers = ({ by, since = 0, edited }: Requester): boolean =>
    by === added.by && since <= (added.since ?? 0) && (!edited || isDeepStrictEqual(edited, added.edited));
  if (requestersOf(record, task.steered_by).some(covers)) return;
  const steeredBy = JSON.stringify([...JSON.parse(task.steered_by ?? '[]'), added]);
  await db.updateTable('tasks').set({ steered_by: steeredBy }).where('key', '=', root).execute();
  const requests = db.selectFrom('requests').select(['key', 'wait', 'asked_at']).where('root', '=', root);
  for (const { key, wait, asked_at } of await requests.where('kind', 'in', ['approval', 'plan']).execute()) {
    const requesters = keysOf(whoAsked(requestersOf(record, steeredBy), JSON.parse(wait as string), asked_at));
    await db.updateTable('requests').set({ requesters }).where('key', '=', key).execute();
  }
}

/** The condition that the column `search` has each of the words. */
export function hasWords(search = ''): RawBuilder<boolean> {
  const words = search.toLowerCase().match(/\S+/g) ?? [];
  return sql`(${sql.join([sql`1 = 1`, ...words.map((word) => contains('search', word))], sql` and `)})`;
}

export function isAboutRequest(entry: LogEntry): entry is WaitEntry {
  return entry.type.startsWith('wait');
}

/** Call it under the root task's lock, with an entry of that task's own. */
export async function indexRequest(db: Kysely<Database>, root: string, entry: WaitEntry): Promise<void> {
  const { at = Date.now(), serial = 0 } = entry;
  const task = await db
    .selectFrom('tasks')
    .select(['record', 'namespace', 'agent', 'principal', 'search', 'steered_by'])
    .where((where) =>
      where.and([where('key', '=', root), where('ending', 'is', null), where('stopped_at', 'is', null)]),
    )
    .executeTakeFirst();
  if (!task) return;
  const key = digest(root, entry.data.id);
  const wait = entry.type === 'wait_closed' ? undefined : entry.data.wait;
  if (!wait && entry.type !== 'wait_closed') return;
  const { namespace, agent, principal } = task;
  const record: TaskRecord = JSON.parse(task.record);
  const row = await db.selectFrom('requests').select('asked_at').where('key', '=', key).executeTakeFirst();
  // A closed request keeps its row until the task ends, because entries may arrive out of order.
  const changed = {
    changed_at: at,
    serial,
    kind: wait?.kind ?? null,
    tool: wait && 'tool' in wait ? (wait.tool ?? null) : null,
    needs: wait ? JSON.stringify(needsOf(wait, record)) : '',
    agreed: wait?.kind === 'approval' ? keysOf(wait.approvers?.agreed.map(({ by = '' }) => by)) : '',
    requesters: wait ? keysOf(whoAsked(requestersOf(record, task.steered_by), wait, row?.asked_at ?? at)) : '',
    search: wait ? `${task.search}\n${await wordsOf(db, wait)}` : '',
    wait: wait ? JSON.stringify(wait) : null,
  };
  await db
    .insertInto('requests')
    .values({ key, root, id: entry.data.id, namespace, agent, principal, asked_at: at, ...changed })
    .onConflict((conflict) =>
      conflict
        .column('key')
        .doUpdateSet(changed)
        .where(sql<boolean>`(requests.changed_at, requests.serial) <= (excluded.changed_at, excluded.serial)`),
    )
    .execute();
}

export async function removeRequests(db: Kysely<Database>, root: string): Promise<void> {
  await db.deleteFrom('requests').where('root', '=', root).execute();
}

function keysOf(people: string[] = []): string {
  return people.map(personKey).join(' ');
}

function needsOf(wait: Wait, { principal }: TaskRecord): Needs {
  return {
    oneOf: wait.kind === 'approval' && wait.approvers ? permissionsAsked(wait.approvers) : [],
    allOf: wait.kind === 'question' ? (principal?.permissions ?? []) : [],
  };
}

async function wordsOf(db: Kysely<Database>, wait: Wait): Promise<string> {
  const own = [wait.id, wait.taskId];
  if (wait.kind === 'question') return flatten([own, wait.question]);
  const ref = wait.kind === 'plan' ? wait.planRef : wait.argsRef;
  const start = sql<string>`substr(json, 1, ${sql.lit(charsSearched)})`.as('text');
  const stored = ref && (await db.selectFrom('artifacts').select(start).where('ref', '=', ref).executeTakeFirst());
  const subject = stored ? stored.text : wait.kind === 'plan' ? wait.plan : wait.args;
  return flatten([own, wait.tool, wait.requestId, subject]);
}

/** Without JSON's quotes and escapes, which nobody would type. */
function flatten(value: unknown): string {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).map(flatten).join('\n');
  return String(value ?? '').toLowerCase();
}
