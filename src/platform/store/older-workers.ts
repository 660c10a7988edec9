// A worker of a lower format ignores what later tasks rely on, such as an approver's changed arguments, and would send
// the wrong write without an error. So it must never work beside a later one.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Kysely, sql } from 'kysely';
import { YnuoError } from '../../core/errors.js';
import { postgresSchema } from './dialect.js';
import { currentFormat } from './migrations.js';
import type { Database } from './schema.js';

/** Throws if an older worker serves one of the queues from this store. */
export type QueueCheck = (taskQueues: string[], storeId: string) => Promise<void>;

/** How long a process that is just ending gets to let go of the store. */
export const timeToLeave = 2_000;

export function olderWorkerError(finding: string): YnuoError {
  return new YnuoError(
    'older_worker',
    `${finding} Workers of the two versions can't run together. Stop all the old ones, and then try again. Open tasks wait, and go on with the new workers.`,
  );
}

/** The `application_name` of a format's connections to Postgres, unless the URL states one. */
export function connectionName(format: number): string {
  return ['ynuo', 'ynuo-store'][format - 1] ?? `ynuo-store-${format}`;
}

/** Workers close a connection after ten idle seconds. A pooler may keep it for longer. */
export async function refuseOlderConnections(db: Kysely<Database>, name: string): Promise<void> {
  const older = Array.from({ length: currentFormat - 1 }, (_, index) => connectionName(index + 1));
  const busy = sql`
    select 1 from pg_stat_activity
    where datname = current_database() and application_name in (${sql.join(older)})
      and application_name <> current_setting('application_name') and state_change > now() - interval '10 seconds'`;
  for (const until = Date.now() + timeToLeave; (await busy.execute(db)).rows.length > 0; await sleep(100)) {
    if (Date.now() > until) throw olderWorkerError(`An older version of Ynuo is using ${name}.`);
  }
}

/** The task queues of the tasks that were last active in a Postgres store. */
export async function recentTaskQueues(db: Kysely<Database>): Promise<string[]> {
  // Postgres's JSON types refuse a record that holds \u0000.
  const field = String.raw`"taskQueue":("(?:[^"\\]|\\.)*")`;
  const { rows } = await sql<{ queue: string | null }>`
    select distinct substring(record from ${field}::text) as queue from ${sql.id(postgresSchema, 'tasks')}
    where root in (select root from ${sql.id(postgresSchema, 'events')} order by position desc limit 10000)
    limit 100`.execute(db);
  return rows.flatMap(({ queue }) => (queue ? [JSON.parse(queue)] : []));
}

/**
 * For a worker that is about to serve tasks. From then on Postgres refuses to let an older one, if any was overlooked,
 * send a call. A command that only upgrades the store leaves such workers running.
 */
export async function fenceOlderWorkers(db: Kysely<Database>): Promise<void> {
  const { fenced } = await db.selectFrom('store').select('fenced').executeTakeFirstOrThrow();
  if (fenced < currentFormat) await db.updateTable('store').set({ fenced: currentFormat }).execute();
}
