import { setTimeout as sleep } from 'node:timers/promises';

const retryInterval = 250;

/** The store is unavailable for now. Not a `YnuoError`, which would fail the task: an outage only delays it. */
export class StoreOutage extends Error {
  override readonly name = 'StoreOutage';
}

export function isOutage(error: unknown): boolean {
  return (
    error instanceof StoreOutage || (error instanceof Error && 'code' in error && error.code === 'ERR_SQLITE_ERROR')
  );
}

/** Retries until the store is back. For results that would be lost if Temporal retried the whole activity. */
export async function retryDuringOutage<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted || !isOutage(error)) throw error;
      await sleep(retryInterval, undefined, { ref: false });
    }
  }
}
