// What an operator can see and change of halts, keys and caps.

import { type Kysely, sql } from 'kysely';
import { mayStillLand } from '../core/commands/verdicts.js';
import type { CapUse, Controls, OperatorNote, Reservation } from '../core/contracts/controls.js';
import { YnuoError } from '../core/errors.js';
import type { EventBody } from '../core/events.js';
import { quote } from '../core/suggest.js';
import { withLock } from '../platform/store/database/dialect.js';
import { addHalt, liftHalt, listHalts, logForStore, takeWaiters } from '../platform/store/effects/halts.js';
import { isInDoubt, type LedgerEntry, mayLandUntil, saveIn } from '../platform/store/effects/ledger.js';
import { moveTotal, reserve, setDoubt } from '../platform/store/effects/reservations.js';
import type { Database } from '../platform/store/schema.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';
import type { Served } from './reads.js';

const rowsListed = 1_000;

export const controls: Served<keyof Controls> = {
  addHalt: ({ store }, halt) => addHalt(store.db, halt),
  liftHalt: ({ store }, input) => liftHalt(store.db, input),
  listHalts: ({ store }) => listHalts(store.db),

  async listReservations({ store }, { scope, cap }) {
    const latest = store.db.selectFrom('reservations').selectAll().orderBy('at', 'desc').limit(rowsListed);
    const rows = await (scope ? latest.where('scope', '=', scope) : latest.where('in_doubt', '=', 1)).execute();
    const totals = await store.db
      .selectFrom('cap_totals')
      .selectAll()
      .select(selectLatestCall(store.db).as('entry'))
      .$if(cap !== undefined, (query) => query.where('name', '=', cap ?? ''))
      .$if(scope !== undefined && cap === undefined, (query) => query.where('scope', '=', scope ?? ''))
      .orderBy('name')
      .limit(rowsListed)
      .execute();
    const moved = await Promise.all(
      totals.map(async ({ entry, ...total }) => ({ entry, ...(await moveTotal(store.db, total, Date.now())) })),
    );
    const caps = moved.map(({ scope: own, name, max, per, used, entry }): CapUse => {
      const shares = entry === null ? [] : (JSON.parse(entry) as LedgerEntry).shares;
      const by = shares?.find((share) => share.scope === own)?.label;
      return { name, by, used: Number(used), max: Number(max), per: per ?? undefined };
    });
    const total = moved.find((one) => one.scope === scope);
    const counted = total ? rows.filter(({ at }) => at > total.since) : rows;
    return { caps, writes: await Promise.all(counted.map((row) => describeRow(store, row))) };
  },

  async findSettler({ store }, { requestId }) {
    const { entry, task } = await findCall(store, requestId);
    return (task && !entry?.skipped && (await store.tasks.get(task.root))?.taskId) || null;
  },

  async settleUnknown({ store }, { requestId, outcome, ...note }) {
    const { entry, task } = await findCall(store, requestId);
    const rows = await store.db.selectFrom('reservations').selectAll().where('request_id', '=', requestId).execute();
    if (!entry && rows.length === 0)
      throw new YnuoError('unknown_request', `The store has no write with the request ID ${quote(requestId)}.`);
    const isOpen = entry?.effect === 'write' && (isInDoubt(entry) || entry.undo?.status === 'undo_failed');
    if (!isOpen && !rows.some(({ in_doubt }) => in_doubt))
      throw new YnuoError('wrong_state', `The outcome of ${requestId} is known, so there is nothing to settle.`);
    // A service may book a write after its deadline, and a job runs on after the attempt that started it.
    const endsAt = entry && isInDoubt(entry) ? Math.max(mayLandUntil(entry), entry.awaits?.until ?? 0) : 0;
    if (outcome === 'absent' && endsAt > Date.now()) throw mayStillLand(new Date(endsAt).toISOString());
    const message = `${entry?.tool ?? requestId}: ${outcome}, ${signed(note)}`;
    const data = { requestId, effect: 'write', outcome: `${outcome}, by an operator`, ...note } as const;
    await withLock(store.db, task?.root ?? requestId, async (transaction) => {
      if (entry && task) {
        const { stepId, tool, attempts: attempt } = entry;
        const event = { type: 'tool_outcome', stepId, message, data: { ...data, tool, attempt } } as const;
        await saveOnce(transaction, task, settled(entry, outcome), event);
      } else await logForStore(transaction, { key: `settle:${requestId}`, type: 'tool_outcome', message, data });
      await (outcome === 'happened' ? setDoubt(transaction, requestId, false) : reserve(transaction, requestId, []));
    });
    return takeWaiters(
      store.db,
      rows.map(({ scope }) => scope),
    );
  },

  async freeKey({ store }, { scope, tool, ...note }) {
    const rows = await store.db.selectFrom('reservations').selectAll().where('scope', '=', scope).execute();
    if (rows.length === 0)
      throw new YnuoError('unknown_key', `No write of ${tool} holds this key. Give it as the tool's \`once\` does.`);
    const doubt = rows.find(({ in_doubt }) => in_doubt);
    if (doubt)
      throw new YnuoError(
        'wrong_state',
        `The write ${doubt.request_id} that holds this key is in doubt. Find out what became of it, and settle it first.`,
      );
    for (const { request_id: requestId } of rows) {
      const { entry, task } = await findCall(store, requestId);
      const message = `The key of ${tool} was freed ${signed(note)}`;
      const event = { type: 'freed', message, data: { requestId, tool, ...note } } as const;
      await withLock(store.db, task?.root ?? requestId, async (transaction) => {
        const shares = entry?.shares?.filter((share) => share.scope !== scope);
        if (entry && task) await saveOnce(transaction, task, { ...entry, shares }, { ...event, stepId: entry.stepId });
        else await logForStore(transaction, { key: `free:${requestId}:${scope}`, ...event });
        await transaction
          .deleteFrom('reservations')
          .where('request_id', '=', requestId)
          .where('scope', '=', scope)
          .execute();
      });
    }
    return takeWaiters(store.db, [scope]);
  },
};

/** For a row of `cap_totals`, which has only a digest of its `by`: the ledger's entry that last added to it. */
function selectLatestCall(db: Kysely<Database>) {
  const own = db
    .selectFrom('reservations')
    .select('request_id')
    .where('scope', '=', sql.ref<string>('cap_totals.scope'));
  return db.selectFrom('calls').select('entry').where('request_id', '=', own.orderBy('at', 'desc').limit(1));
}

/** Neither is there once the task has been pruned or erased. */
async function findCall(store: Store, requestId: string): Promise<{ entry?: LedgerEntry; task?: TaskRecord }> {
  const entry = await store.ledger.get(requestId);
  return { entry, task: entry && (await store.tasks.get(entry.task)) };
}

async function describeRow(store: Store, row: Omit<Database['reservations'], 'taken'>): Promise<Reservation> {
  const { entry, task } = await findCall(store, row.request_id);
  const share = entry?.shares?.find(({ scope }) => scope === row.scope);
  return {
    requestId: row.request_id,
    status: row.in_doubt ? 'unknown' : 'applied',
    at: new Date(row.at).toISOString(),
    amount: row.amount === null ? undefined : Number(row.amount),
    taskId: task?.taskId,
    tool: entry?.tool,
    cap: share?.cap,
    key: share?.label,
  };
}

function signed({ by = 'an operator', reason }: OperatorNote): string {
  return `by ${by}${reason ? `: ${reason}` : '.'}`;
}

/** A write that is done is settled where its undo failed, and someone may have undone it by hand. */
function settled(entry: LedgerEntry, outcome: 'happened' | 'absent'): LedgerEntry {
  const known = { ...entry, uncertain: false, awaits: undefined };
  if (outcome === 'absent') return { ...known, state: entry.state === 'done' ? 'undone' : 'failed', undo: undefined };
  return entry.state === 'done' ? known : { ...known, state: 'done', reason: undefined, outputLost: true };
}

async function saveOnce(db: Kysely<Database>, task: TaskRecord, entry: LedgerEntry, event: EventBody): Promise<void> {
  if (!(await saveIn(db, task, entry, event)))
    throw new YnuoError('wrong_state', `The write ${entry.requestId} has just changed. Look at it again.`);
}
