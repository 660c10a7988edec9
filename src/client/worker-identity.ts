export const storeMarker = ' ynuo-store:';

/** What a worker's Temporal identity says. That of format 1 ends with the store's ID. */
export interface Poller {
  name: string;
  storeId: string;
  format?: string;
  /** A copy of a store has its ID. */
  database?: string;
}

export function readIdentity(identity: string): Poller | undefined {
  const [name = '', store] = identity.split(storeMarker);
  const [storeId = '', format, database] = store?.split(':') ?? [];
  return store === undefined ? undefined : { name, storeId, format, database };
}

export function usesStore(worker: Poller, storeId: string, database: 'postgres' | 'sqlite'): boolean {
  return worker.storeId === storeId && worker.database === database;
}
