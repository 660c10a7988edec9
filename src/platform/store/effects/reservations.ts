// `once` keys and caps are one mechanism: rows that a write holds for as long as it is in force or in doubt.
import type { Kysely } from 'kysely';
import { digest } from '../../digest.js';
import { Exact } from '../../exact-decimal.js';
import { statement, takeLock } from '../database/dialect.js';
import type { Database } from '../schema.js';

/** A key, or with `cap` an amount. */
export interface Share {
  scope: string;
  amount?: number;
  /** For operators: the cap's name, and the key or `by` as masked text. */
  cap?: string;
  label?: string;
}

/** A share that is asked for, with its cap as this worker has it. `per` is in milliseconds. */
export interface Limit extends Share {
  max?: number;
  per?: number;
  /** The amount is a guess, so it fits wherever anything is left. */
  isEstimate?: boolean;
}

export interface Conflict {
  limit: Limit;
  /** For a key. */
  holder?: { requestId: string; isInDoubt: boolean };
}

type Row = Omit<Database['reservations'], 'taken'>;
type Total = Database['cap_totals'];

/** How much further back than its period a total may reach before a claim moves it. */
const maxLag = 10_000;

const selectOwn = statement((db, { requestId }: { requestId: string }) =>
  db.selectFrom('reservations').selectAll().where('request_id', '=', requestId),
);

const selectHolder = statement((db, { scope, except }: { scope: string; except: string }) =>
  db.selectFrom('reservations').selectAll().where('scope', '=', scope).where('request_id', '!=', except),
);

const selectTotal = statement((db, { scope }: { scope: string }) =>
  db.selectFrom('cap_totals').selectAll().where('scope', '=', scope),
);

const selectAmounts = statement((db, { scope, after, upTo }: { scope: string; after: number; upTo: number }) =>
  db
    .selectFrom('reservations')
    .select(({ fn }) => ['amount', fn.countAll<number>().as('count')])
    .where('scope', '=', scope)
    .where('at', '>', after)
    .where('at', '<=', upTo)
    .groupBy('amount'),
);

const upsertTotal = statement((db, { scope, name, max, per, since, used }: Total) =>
  db
    .insertInto('cap_totals')
    .values({ scope, name, max, per, since, used })
    .onConflict((conflict) => conflict.column('scope').doUpdateSet({ name, max, per, since, used })),
);

const updateDoubt = statement((db, { requestId, inDoubt }: { requestId: string; inDoubt: number }) =>
  db.updateTable('reservations').set({ in_doubt: inDoubt }).where('request_id', '=', requestId).returning('scope'),
);

/** The total for the period that ends now. Only the rows that have left or entered it since are read. */
export async function moveTotal(db: Kysely<Database>, total: Total, now: number): Promise<Total> {
  const { per } = total;
  const since = per === null ? 0 : Math.max(now - per, 0);
  if (since === total.since) return total;
  const range = { after: Math.min(since, total.since), upTo: Math.max(since, total.since) };
  let used = new Exact(total.used);
  for (const { amount, count } of await selectAmounts(db, { scope: total.scope, ...range }))
    used = used.plus(new Exact(amount ?? 0).times(since > total.since ? -count : count));
  return { ...total, since, used: used.toString() };
}

function add(total: Total | undefined, { amount, at }: Row, sign: 1 | -1): void {
  if (total && at > total.since) total.used = new Exact(amount ?? 0).times(sign).plus(total.used).toString();
}

/** The totals of these caps without the `own` rows, or the first limit that leaves no room. */
async function weigh(
  db: Kysely<Database>,
  { requestId, limits, own, isLocked }: { requestId: string; limits: Limit[]; own: Row[]; isLocked?: boolean },
  now: number,
): Promise<Conflict | Map<string, Total>> {
  const totals = new Map<string, Total>();
  for (const limit of limits) {
    const { scope, cap: name, amount = 0, max = 0, per, isEstimate } = limit;
    if (name === undefined) {
      const [row] = await selectHolder(db, { scope, except: requestId });
      if (row) return { limit, holder: { requestId: row.request_id, isInDoubt: row.in_doubt === 1 } };
      continue;
    }
    const [stored = { since: 0, used: '0' }] = await selectTotal(db, { scope });
    const period = per === undefined ? null : Math.ceil(per);
    const known = { ...stored, scope, name, max: String(max), per: period };
    // A total that reaches back a little too far is too high, so it is good enough for an amount that fits even so.
    const lag = period === null ? -stored.since : now - period - stored.since;
    const isClose = lag >= 0 && lag < maxLag && new Exact(stored.used).plus(amount).lt(max);
    const total = isClose ? known : await moveTotal(db, known, now);
    const moved = { ...total };
    for (const row of own) if (row.scope === scope) add(total, row, -1);
    if (isEstimate ? new Exact(total.used).gte(max) : new Exact(total.used).plus(amount).gt(max)) {
      // Otherwise each refusal would read the rows that have left the period again.
      if (isLocked) await upsertTotal(db, moved);
      return { limit };
    }
    totals.set(scope, total);
  }
  return totals;
}

/** What a claim would run into now. Nothing is reserved. */
export async function findConflict(
  db: Kysely<Database>,
  requestId: string,
  limits: Limit[],
  now = Date.now(),
): Promise<Conflict | undefined> {
  const found = await weigh(db, { requestId, limits, own: await selectOwn(db, { requestId }) }, now);
  return found instanceof Map ? undefined : found;
}

/**
 * Makes `shares` all that the call holds, as of now, unless one of the `limits` leaves no room. Their locks are the last
 * that a transaction takes. With `isNew`, the call is known to hold nothing yet.
 */
export async function reserve(
  transaction: Kysely<Database>,
  requestId: string,
  shares: Share[],
  options: { limits?: Limit[]; isInDoubt?: boolean; isNew?: boolean; now?: number } = {},
): Promise<Conflict | undefined> {
  const { limits = [], isInDoubt = false, isNew = false } = options;
  const own = isNew ? [] : await selectOwn(transaction, { requestId });
  const scopes = [...new Set([...own, ...shares].map(({ scope }) => scope))].sort();
  if (scopes.length === 0) return undefined;
  await takeLock(transaction, scopes);
  const { now = Date.now() } = options;
  const totals = await weigh(transaction, { requestId, limits, own, isLocked: true }, now);
  if (!(totals instanceof Map)) return totals;

  const rows = shares.map(({ scope, amount }): Row => {
    const numeral = amount === undefined ? null : String(amount);
    return { request_id: requestId, scope, amount: numeral, at: now, in_doubt: Number(isInDoubt) };
  });
  for (const { scope, amount } of [...own, ...rows]) {
    const [total] = amount === null || totals.has(scope) ? [] : await selectTotal(transaction, { scope });
    if (!total) continue;
    for (const row of own) if (row.scope === scope) add(total, row, -1);
    totals.set(scope, total);
  }
  if (own.length > 0) await transaction.deleteFrom('reservations').where('request_id', '=', requestId).execute();
  if (rows.length > 0) await transaction.insertInto('reservations').values(rows).execute();
  for (const row of rows) add(totals.get(row.scope), row, 1);
  for (const total of totals.values()) await upsertTotal(transaction, total);
  return undefined;
}

/** Returns how many shares the call holds. */
export async function setDoubt(transaction: Kysely<Database>, requestId: string, isInDoubt: boolean): Promise<number> {
  return (await updateDoubt(transaction, { requestId, inDoubt: Number(isInDoubt) })).length;
}

/** Lets a task rest on the write that holds the key, unless that has come into doubt or let go of it. */
export async function markTaken(transaction: Kysely<Database>, requestId: string, scope: string): Promise<boolean> {
  const { numUpdatedRows } = await transaction
    .updateTable('reservations')
    .set({ taken: 1 })
    .where('request_id', '=', requestId)
    .where('scope', '=', scope)
    .where('in_doubt', '=', 0)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Puts the write's keys in doubt before its undo is sent, unless another task has taken its result. */
export async function markUndoing(transaction: Kysely<Database>, requestId: string): Promise<boolean> {
  // The update comes first, because it locks the rows against `markTaken`.
  await setDoubt(transaction, requestId, true);
  if (!(await selectOwn(transaction, { requestId })).some(({ taken }) => taken)) return true;
  await setDoubt(transaction, requestId, false);
  return false;
}

// The keys and amounts of dry runs. A batch sees its own and the real ones, and no real task sees these.

interface Asked {
  batch: string;
  requestId: string;
  limits: Limit[];
}

export async function findRehearsedConflict(
  db: Kysely<Database>,
  { batch, requestId, limits }: Asked,
): Promise<Conflict | undefined> {
  for (const limit of limits) {
    const rows = await db
      .selectFrom('rehearsed_shares')
      .innerJoin('calls', 'calls.request_id', 'rehearsed_shares.request_id')
      .select(({ fn }) => ['amount', fn.countAll<number>().as('count'), fn.min('calls.request_id').as('holder')])
      .where('scope', '=', digest(batch, limit.scope))
      .where('calls.request_id', '!=', requestId)
      .where('state', 'not in', ['failed', 'undone'])
      .groupBy('amount')
      .execute();
    if (limit.cap === undefined && rows[0]) return { limit, holder: { requestId: rows[0].holder, isInDoubt: false } };
    const sum = rows.reduce(
      (soFar, { amount, count }) => soFar.plus(new Exact(amount ?? 0).times(count)),
      new Exact(limit.amount ?? 0),
    );
    const conflict = await findConflict(db, requestId, [{ ...limit, amount: sum.toNumber() }]);
    if (conflict) return { ...conflict, limit };
  }
  return undefined;
}

/** As `reserve`. The rows count for as long as the call has neither failed nor been undone. */
export async function reserveRehearsed(
  transaction: Kysely<Database>,
  root: string,
  asked: Asked,
): Promise<Conflict | undefined> {
  const { batch, requestId, limits } = asked;
  if (limits.length === 0) return undefined;
  await takeLock(transaction, batch);
  const conflict = await findRehearsedConflict(transaction, asked);
  if (conflict) return conflict;
  const rows = limits.map(({ scope, amount }) => ({
    root,
    request_id: requestId,
    scope: digest(batch, scope),
    amount: amount === undefined ? null : String(amount),
  }));
  await transaction
    .insertInto('rehearsed_shares')
    .values(rows)
    .onConflict((clash) => clash.doNothing())
    .execute();
  return undefined;
}
