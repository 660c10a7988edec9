// The store as a client has it. Only a client that has one loads this module.
import type { Read } from '../core/contracts/record.js';
import { YnuoError } from '../core/errors.js';
import { isPostgres } from '../platform/store/dialect.js';
import type { QueueCheck } from '../platform/store/migrations.js';
import { isOutage } from '../platform/store/outage.js';
import { findStore, type Store } from '../platform/store/store.js';
import { reads } from './reads.js';

export interface OpenRecord {
  store: Pick<Store, 'id' | 'name' | 'close'>;
  database: 'postgres' | 'sqlite';
  read: Read;
  /** Whether the task with this key has been pruned. */
  wasPruned(key: string): Promise<boolean>;
  isOutage(error: unknown): boolean;
}

/** No payload limits a read here, and this stays below the longest text that V8 allows. */
const pageChars = 200_000_000;

/** Nothing where no worker has made the store, or where it has an earlier format and may not be upgraded. */
export async function openRecord(
  home: string,
  databaseUrl: string | undefined,
  mayUpgrade: (taskQueues: string[], storeId: string) => Promise<boolean>,
): Promise<OpenRecord | undefined> {
  const refusal = new YnuoError('older_worker', 'The store has an earlier format.');
  const check: QueueCheck = async (...store) => {
    if (!(await mayUpgrade(...store))) throw refusal;
  };
  const store = await findStore(home, databaseUrl, check).catch((error) =>
    error === refusal ? undefined : Promise.reject(error),
  );
  return store && recordOf(store);
}

export function recordOf(store: Store): OpenRecord {
  const never = new AbortController().signal;
  return {
    store,
    database: isPostgres(store.db) ? 'postgres' : 'sqlite',
    read: (name, input, signal = never) => reads[name]({ store, signal, pageChars }, input) as never,
    wasPruned: (key) => store.tasks.wasPruned(key),
    isOutage,
  };
}
