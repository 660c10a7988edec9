// The keys and amounts of dry runs. A batch sees its own and the real ones, and no real task sees these.
import type { Kysely } from 'kysely';
import { digest } from '../digest.js';
import { Exact } from '../exact-decimal.js';
import { takeLock } from './dialect.js';
import { type Conflict, findConflict, type Limit } from './reservations.js';
import type { Database } from './schema.js';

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
