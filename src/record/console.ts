// The console's reads of the store, beside its two lists.

import { setTimeout as sleep } from 'node:timers/promises';
import { type Kysely, sql } from 'kysely';
import { verdictTypes } from '../core/contracts/audit.js';
import type { ConsoleReads, ConsoleScope, RequestHistory, VerdictEvent } from '../core/contracts/console.js';
import { mayLandUntil } from '../platform/store/effects/ledger.js';
import { moveTotal } from '../platform/store/effects/reservations.js';
import { textTypes } from '../platform/store/log/events.js';
import { findTerms } from '../platform/store/log/kept-values.js';
import { everyLog } from '../platform/store/log/log-watcher.js';
import { principalKey } from '../platform/store/owners.js';
import type { Database } from '../platform/store/schema.js';
import { readInbox, readRoots, searchTasks } from './console-lists.js';
import type { Served } from './reads.js';

/** In Postgres a row can become visible after later ones. So a mark counts the latest rows, and is no mere position. */
const rowsInMark = 500;
/** A busy store has news all the time, and each makes a page read its list again. */
const gatherTime = 250;

export const consoleReads: Served<keyof ConsoleReads> = {
  readInbox: ({ store, pageChars }, query) => readInbox(store, query, pageChars),
  searchTasks: ({ store }, query) => searchTasks(store, query),

  async findRoot({ store }, { namespace, taskId, key }) {
    const place = await store.tasks.locate(taskId, key);
    if (!place || (await store.tasks.get(place.key))?.namespace !== namespace) return null;
    const facts = (await readRoots(store.db, [place.root])).get(place.root);
    const open = await store.db
      .selectFrom('requests')
      .select(['id', 'asked_at'])
      .where('root', '=', place.root)
      .where('kind', 'is not', null)
      .execute();
    return facts ? { ...facts, own: place.key, askedAt: open.map(({ id, asked_at }) => [id, asked_at]) } : null;
  },

  async readRequestHistory({ store }, { key, id }) {
    const history: RequestHistory = { verdicts: [] };
    const types = [...verdictTypes, 'waiting', 'wait_changed', 'wait_closed'] as const;
    for await (const event of store.events.all(key, { types: [...types] })) {
      if (event.data?.id !== id) continue;
      const at = Date.parse(event.at);
      if (event.type === 'wait_closed') history.closedAt = at;
      else if (event.type === 'wait_changed') history.wait = event.data.wait;
      else if (event.type !== 'waiting') history.verdicts.push(event as VerdictEvent);
      // After a reset, a request is asked anew under its old ID.
      else if (history.closedAt !== undefined && history.closedAt < at)
        Object.assign(history, { wait: event.data.wait, closedAt: undefined, verdicts: [] });
      else history.wait ??= event.data.wait;
    }
    return history;
  },

  async readCallFacts({ store }, { key, requestId, kind }) {
    const { db } = store;
    const { capScopes = [], ...terms } = (await findTerms(store, key, kind, requestId)) ?? {};
    for (const [index, cap] of (('rules' in terms && terms.rules?.caps) || []).entries()) {
      const totals = db.selectFrom('cap_totals').selectAll();
      const total = await totals.where('scope', '=', capScopes[index] ?? '').executeTakeFirst();
      cap.used = total ? Number((await moveTotal(db, { ...total, per: cap.per ?? null }, Date.now())).used) : 0;
    }
    const entry = kind === 'unknown_outcome' ? await store.ledger.get(requestId) : undefined;
    if (!entry) return terms;
    const first = await db
      .selectFrom('calls')
      .innerJoin('events', 'events.position', 'calls.began')
      .select('events.at')
      .where('calls.request_id', '=', requestId)
      .executeTakeFirst();
    const { attempts, reason, awaits } = entry;
    const sent = { at: first?.at, attempts, error: reason?.message, mayLandUntil: mayLandUntil(entry) };
    return { ...terms, sent: { ...sent, awaitedEvent: awaits?.event } };
  },

  async awaitChange({ store, signal }, { after, waitFor, ...scope }) {
    const until = Date.now() + waitFor;
    for (let known = after; ; ) {
      const last = await store.db.selectFrom('events').select(sql<number>`max(position)`.as('at')).executeTakeFirst();
      const latest = Number(last?.at ?? 0);
      // The new mark comes first, so that a row that arrives between the two looks counts as a change.
      const mark = await markFrom(store.db, scope, Math.max(latest - rowsInMark, 0));
      const floor = Number.parseInt(known ?? mark, 10);
      const isStale = latest - floor > 100 * rowsInMark;
      const changed = known !== undefined && (isStale || known !== (await markFrom(store.db, scope, floor)));
      if (known === undefined || changed || signal.aborted || Date.now() >= until) return { mark, changed };
      known = mark;
      await store.logWatcher.waitForNews(new Map([[everyLog, latest]]), until, signal);
      if (!signal.aborted) await sleep(gatherTime);
    }
  },

  async findUnended({ store }, { namespace, taskIds }) {
    return store.db
      .selectFrom('tasks')
      .select(['task_id as taskId', 'key'])
      .where('task_id', 'in', taskIds)
      .where('namespace', '=', namespace)
      .whereRef('key', '=', 'root')
      .where((where) => where.and([where('ending', 'is', null), where('stopped_at', 'is', null)]))
      .execute();
  },

  async noteStopped({ store }, { taskId, key, at }) {
    await store.tasks.noteStopped({ taskId, root: key, path: '' }, at);
    return null;
  },
};

/** A position, and how many rows in scope follow it. Halts and lifts belong to no task, and count for everyone. */
async function markFrom(db: Kysely<Database>, scope: ConsoleScope, floor: number): Promise<string> {
  const { namespace, principal, agent } = scope;
  const ownTask = db
    .selectFrom('tasks')
    .select('key')
    .where('key', '=', sql.ref<string>('events.root'))
    .where('namespace', '=', namespace)
    .$if(principal !== undefined, (tasks) => tasks.where('principal', '=', principalKey(principal)))
    .$if(agent !== undefined, (tasks) => tasks.where('agent', '=', agent ?? ''));
  const rows = db
    .selectFrom('events')
    .select('position')
    .where('position', '>', floor)
    .where('type', 'not in', textTypes)
    .where((where) => where.or([where('task_id', '=', ''), where(ownTask, 'is not', null)]));
  const { count } = await db
    .selectFrom(rows.as('rows'))
    .select(({ fn }) => fn.countAll().as('count'))
    .executeTakeFirstOrThrow();
  return `${floor}:${count}`;
}
