// What an activity has stored goes into the history with its result, where no restore of the store can take it back.
import { asyncLocalStorage, type Context } from '@temporalio/activity';
import type { Receipt } from '../core/machine.js';
import { eventKey } from '../platform/store/events.js';
import { callEventKey, type LedgerEntry } from '../platform/store/ledger.js';
import type { Store } from '../platform/store/store.js';

interface Attempt {
  receipt: Receipt;
  /** When the activity was scheduled, if an earlier attempt of it has vanished without saying what it had stored. */
  vanishedAfter?: number;
}

export const attempts = new WeakMap<Context, Attempt>();

export function currentAttempt(): Attempt {
  return attempts.get(asyncLocalStorage.getStore() as Context) ?? { receipt: {} };
}

/** For an entry that is on the disk. */
export function noteEntry(store: Store, path: string, key: string): void {
  currentAttempt().receipt.mark = `${Date.now()}:${store.id}:${eventKey(path, key)}`;
}

export function noteCall(store: Store, entry: LedgerEntry): void {
  const { requestId, path, stepId, tool, version, effect, state, uncertain } = entry;
  noteEntry(store, path, callEventKey(requestId, version));
  const isAbsent = state === 'failed' || (state === 'retrying' && !uncertain);
  if (effect === 'write')
    currentAttempt().receipt.write = isAbsent ? undefined : { requestId, path, stepId, tool, version };
}
