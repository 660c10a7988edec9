import { messageOf, type Reason } from '../../../core/errors.js';
import { asSentence } from '../../../core/json.js';

/** SQLSTATEs for a full disk, a read-only server, a missing right and a failed write. */
const postgresRefusals = ['53100', '25006', '42501', '58030'];
const sqliteRefusals = /disk is full|readonly database|disk I\/O error/;

/** The store is unavailable for now. Not a `YnuoError`, which would fail the task: an outage only delays it. */
export class StoreOutage extends Error {
  override readonly name = 'StoreOutage';
}

export function isOutage(error: unknown): boolean {
  return (
    error instanceof StoreOutage || (error instanceof Error && 'code' in error && error.code === 'ERR_SQLITE_ERROR')
  );
}

/** The cause and remedy of an outage of the store with this name. */
export function describeOutage(name: string, error: unknown): Reason {
  const { code: state = '' } = ((error as Error).cause ?? {}) as { code?: string };
  const cause = asSentence(
    error instanceof StoreOutage ? error.message : `Cannot use the store ${name}: ${messageOf(error)}`,
  );
  if (!postgresRefusals.includes(state) && !sqliteRefusals.test(cause))
    return { code: 'store_unreachable', message: `${cause} Tasks wait until it is back.` };
  const message = `${cause} Check that its disk has room and that it may be written. Tasks wait until then.`;
  return { code: 'store_unwritable', message };
}
