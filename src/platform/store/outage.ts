import { setTimeout as sleep } from 'node:timers/promises';

const retryInterval = 250;

/** The store can't be used for now. No `YnuoError`, because that would fail a task where this only delays it. */
export class StoreOutage extends Error {
  override readonly name = 'StoreOutage';
}

export function isOutage(error: unknown): boolean {
  return (
    error instanceof StoreOutage || (error instanceof Error && 'code' in error && error.code === 'ERR_SQLITE_ERROR')
  );
}

/** Repeats the work until the store takes it, for what would be lost if the activity started over. */
export async function outwait<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted || !isOutage(error)) throw error;
      await sleep(retryInterval, undefined, { ref: false });
    }
  }
}
