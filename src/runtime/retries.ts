import { setTimeout as sleep } from 'node:timers/promises';
import { scrub } from '../platform/redaction/scrub.js';
import { isOutage } from '../platform/store/database/outage.js';
import type { Store } from '../platform/store/store.js';
import { reportOutage } from './current-run.js';

/** Thrown to have Temporal retry the activity, so that no activity needs a retry loop of its own. */
export class RetryLater extends Error {
  override readonly name = 'RetryLater';

  constructor(
    message: string,
    /** Milliseconds. Default: the activity's backoff. */
    readonly delay?: number,
    /** Of the failure that Temporal shows. */
    readonly type = 'retry',
  ) {
    super(message);
  }
}

const retryInterval = 250;

/** Retries until the store is back. For results that would be lost if Temporal retried the whole activity. */
export async function retryDuringOutage<T>(store: Store, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  let reported: string | undefined;
  try {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (signal.aborted || !isOutage(error)) throw error;
        const outage = store.noteOutage(error);
        // The activity doesn't fail, so only its heartbeats can say what it waits for.
        if (outage.message !== reported) reportOutage({ ...outage, message: scrub(outage.message) });
        reported = outage.message;
        await sleep(retryInterval, undefined, { ref: false });
      }
    }
  } finally {
    if (reported) reportOutage(undefined);
  }
}
