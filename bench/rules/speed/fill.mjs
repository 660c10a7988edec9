// Gives a store a past, with rows that are copied from a real write, and checks that the measured writes were reserved.
import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';
import { isPostgres, postgresSchema } from '../../../dist/platform/store/database/dialect.js';
import { openStore } from '../../../dist/platform/store/store.js';

const writesPerTask = 10;

/** Ynuo's own connections to Postgres put each statement in a transaction, where `vacuum` can't run. */
export async function withDatabase(home, connectionString, work) {
  if (!connectionString) {
    const store = await openStore(home);
    return work(store.db).finally(() => store.close());
  }
  const pool = new pg.Pool({ connectionString, options: `-c search_path=${postgresSchema}` });
  const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
  return work(db).finally(() => db.destroy());
}

/** Each earlier write has a key of its own and an amount in the measured cap. They span twice the cap's period. */
export async function fill(db, count) {
  const onPostgres = isPostgres(db);
  const total = await db.selectFrom('cap_totals').selectAll().executeTakeFirstOrThrow();
  const share = await db.selectFrom('reservations').selectAll().limit(1).executeTakeFirstOrThrow();
  const call = await db.selectFrom('calls').selectAll().where('request_id', '=', share.request_id).executeTakeFirst();
  const key = JSON.parse(call.entry).shares.find(({ cap }) => !cap).scope;
  const [now, per] = [Date.now(), Number(total.per)];

  // Digests are scattered over their indexes, so these are too.
  const digest = (of) =>
    sql.raw(onPostgres ? `md5(cast(${of} as text))` : `printf('%08x%024x', (${of}) * 2654435761 % 4294967296, ${of})`);
  const [requestId, root, scope] = [digest('3 * n'), digest(`3 * (n / ${writesPerTask}) + 1`), digest('3 * n + 2')];
  const at = sql.raw(`${now - 2 * per} + n * ${2 * per} / ${count}`);
  const numbers = sql.raw(`(with recursive numbers (n) as (
    select cast(1 as bigint) union all select n + 1 from numbers where n < ${count}) select n from numbers) as numbers`);
  const entry = sql`replace(replace(replace(${call.entry}, ${call.request_id}, ${requestId}), ${call.root}, ${root}), ${key}, ${scope})`;

  await db.transaction().execute(async (transaction) => {
    if (!onPostgres) await sql`pragma cache_size = -1000000`.execute(transaction);
    await sql`insert into calls (request_id, root, path, fingerprint, began, effect, state, version, sequence, entry)
      select ${requestId}, ${root}, ${sql.lit(call.path)}, substr(${scope}, 1, 16), n, 'write', 'done', 2, n, ${entry}
      from ${numbers}`.execute(transaction);
    await sql`insert into reservations (request_id, scope, amount, at, in_doubt)
      select ${requestId}, case when kind = 1 then ${scope} else ${sql.lit(total.scope)} end,
        case when kind = 2 then cast(100 + n * 7919 % 500000 as text) end, ${at}, 0
      from ${numbers} cross join (select 1 as kind union all select 2) as kinds`.execute(transaction);
    // As the last of those writes would have left it.
    const since = Date.now() - per;
    const used = String(await sumSince(transaction, total.scope, since));
    await transaction.updateTable('cap_totals').set({ since, used }).execute();
  });
  // The measured writes must not pay for the fill's housekeeping.
  for (const statement of onPostgres ? ['vacuum analyze', 'checkpoint'] : ['pragma wal_checkpoint(truncate)'])
    await sql.raw(statement).execute(db);
}

async function sumSince(db, scope, since) {
  const { sum } = await db
    .selectFrom('reservations')
    .select(sql`sum(cast(amount as bigint))`.as('sum'))
    .where('scope', '=', scope)
    .where('at', '>', since)
    .executeTakeFirst();
  return Number(sum);
}

/** Throws unless each of the `writes` holds a key and an amount, and the one cap's total is their sum in its period. */
export async function checkReserved(db, writes) {
  const { count } = await db.selectFrom('reservations').select(sql`count(*)`.as('count')).executeTakeFirst();
  if (Number(count) !== 2 * writes) throw new Error(`${writes} writes with rules hold ${count} keys and amounts.`);
  const totals = await db.selectFrom('cap_totals').selectAll().execute();
  if (totals.length !== 1) throw new Error(`The writes count toward ${totals.length} caps, not one.`);
  const [{ scope, since, used }] = totals;
  const sum = await sumSince(db, scope, since);
  if (sum !== Number(used)) throw new Error(`The cap's total is ${used}, and its writes add up to ${sum}.`);
}
