// The one store of a command. Its client reads it, and so do the commands that need no Temporal server.
import { OwnStore } from '../../client/reads/own-store.js';
import { YnuoError } from '../../core/errors.js';
import type { Store } from '../../platform/store/store.js';

let own: OwnStore | undefined;

/** Made at first use, when `.env` has been read. */
export function ownStore(): OwnStore {
  own ??= new OwnStore({}, async (...store) => (await import('./server.js')).refuseUpgradeInUse(...store));
  return own;
}

/** Nothing where no worker has made it yet. */
export async function existingStore(): Promise<Store | undefined> {
  return (await ownStore().open())?.store;
}

export async function requireStore(): Promise<Store> {
  const store = await existingStore();
  if (store) return store;
  throw noStore();
}

export function noStore(): YnuoError {
  const { databaseUrl, home } = ownStore();
  const message = databaseUrl
    ? 'The database that YNUO_DATABASE_URL names has no store. Set it as the workers do.'
    : `${home} has no store. Run this where the worker runs, or set YNUO_HOME or YNUO_DATABASE_URL.`;
  return new YnuoError('no_store', message);
}
