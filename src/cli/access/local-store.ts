// For the commands that maintain the store, which no client can.
import { YnuoError } from '../../core/errors.js';
import { findStore, type Store } from '../../platform/store/store.js';
import { homeFolder, setting } from '../../server/settings.js';

/** The store that the settings name, or nothing where no worker has made it yet. */
export function existingStore(): Promise<Store | undefined> {
  return findStore(homeFolder(), setting('YNUO_DATABASE_URL'));
}

/** Resolves to nothing where there is no store. */
export async function withLocalStore<T>(use: (store: Store) => Promise<T>): Promise<T | undefined> {
  const store = await existingStore();
  return store && use(store).finally(() => store.close());
}

export function noStore(): YnuoError {
  const message = setting('YNUO_DATABASE_URL')
    ? 'The database that YNUO_DATABASE_URL names has no store. Set it as the workers do.'
    : `${homeFolder()} has no store. Run this where the worker runs, or set YNUO_HOME or YNUO_DATABASE_URL.`;
  return new YnuoError('no_store', message);
}
