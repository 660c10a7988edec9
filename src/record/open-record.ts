// The store as a client has it. Only a client that has one loads this module.
import { sql } from 'kysely';
import type { Read } from '../core/contracts/record.js';
import { isPostgres, postgresSchema } from '../platform/store/database/dialect.js';
import { isOutage } from '../platform/store/database/outage.js';
import { type Lease, leasesInFolder } from '../platform/store/fleet/leases.js';
import type { QueueCheck } from '../platform/store/migrations/migrations.js';
import { findStore, type Store } from '../platform/store/store.js';
import { reads } from './reads.js';

export type { QueueCheck };

export interface OpenRecord {
  store: Store;
  database: 'postgres' | 'sqlite';
  read: Read;
  /** Whether the task with this key has been pruned. */
  wasPruned(key: string): Promise<boolean>;
  isOutage(error: unknown): boolean;
  /** The leases show this at once, where Temporal lists a poller for another minute. */
  haveWorkersLeft(namespace: string, taskQueue: string): Promise<boolean>;
}

/** No payload limits a read here, and this stays below the longest text that V8 allows. */
const pageChars = 200_000_000;
/** Beyond a lease's own time, for clocks that differ. */
const leaseGrace = 10_000;

/** Nothing where no worker has made the store. */
export async function openRecord(
  home: string,
  databaseUrl: string | undefined,
  checkUpgrade: QueueCheck,
): Promise<OpenRecord | undefined> {
  const store = await findStore(home, databaseUrl, checkUpgrade);
  return store && recordOf(store, home);
}

export function recordOf(store: Store, home: string): OpenRecord {
  const never = new AbortController().signal;
  return {
    store,
    database: isPostgres(store.db) ? 'postgres' : 'sqlite',
    read: (name, input, signal = never) => reads[name]({ store, signal, pageChars }, input) as never,
    wasPruned: (key) => store.tasks.wasPruned(key),
    isOutage,
    async haveWorkersLeft(namespace, taskQueue) {
      const leases = (await listLeases(store, home)).filter(
        (lease) => lease.namespace === namespace && lease.taskQueue === taskQueue,
      );
      const hasLeft = ({ state, renewedAt, liveness }: Lease): boolean =>
        state === 'stopped' || Date.now() - renewedAt > liveness + leaseGrace;
      return leases.length > 0 && leases.every(hasLeft);
    },
  };
}

async function listLeases({ db }: Store, home: string): Promise<Lease[]> {
  if (!isPostgres(db)) return leasesInFolder(home);
  const { rows } = await sql<{ lease: string }>`select lease from ${sql.id(postgresSchema, 'leases')}`.execute(db);
  return rows.map(({ lease }) => JSON.parse(lease));
}
