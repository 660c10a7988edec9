// Once `ynuo run` has ended there is no worker to ask, but its store is right here.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Json } from '../../core/json.js';
import { homeFolder } from '../../server/settings.js';
import { openStore, type Store } from '../../store/store.js';

/** Resolves to nothing where this folder has no store. */
export async function withLocalStore<T>(use: (store: Store) => Promise<T>): Promise<T | undefined> {
  if (!existsSync(join(homeFolder(), 'ynuo.db'))) return undefined;
  const store = await openStore(homeFolder());
  return use(store).finally(() => store.close());
}

export function storedValue(ref: string): Promise<Json | undefined> {
  return withLocalStore((store) => store.artifacts.get(ref).catch(() => undefined));
}
