import type { PostgresPool, PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { messageOf } from '../../core/errors.js';
import type { DatabaseAddress } from './database-url.js';
import { withoutNul } from './dialect.js';
import { StoreOutage } from './outage.js';

/** Parameters of the same names in the URL override these. */
const timeouts = {
  statement_timeout: 30_000,
  // For a server that has vanished, and so enforces nothing.
  query_timeout: 35_000,
  // A frozen worker must not keep a task's lock.
  idle_in_transaction_session_timeout: 10_000,
};

/** SQLSTATEs that blame the statement: bad data, a constraint, bad SQL (but not a missing right), a size limit. */
const statementErrors = /^(22|23|42(?!501)|54)/;

// For this pool alone, since the user's program may use pg too. Positions, times and counts all fit a double.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

/** A pool that throws `StoreOutage` for every connection failure. Many of pg's own errors have no code. */
export function createPool(url: string, { name, connectTimeout = 10_000 }: DatabaseAddress): PostgresPool {
  const pool = new pg.Pool({
    connectionString: url,
    connectionTimeoutMillis: connectTimeout,
    fallback_application_name: 'ynuo',
    keepAlive: true,
    max: 10,
    types,
    ...timeouts,
  });
  // A broken connection fails its next query. Without a listener, its error event would end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));

  const outageOf = (error: unknown): StoreOutage => {
    // A host with several addresses fails with one error for each, and no message.
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    return new StoreOutage(`Cannot use Postgres at ${name}: ${messageOf(cause)}`);
  };
  return {
    end: () => pool.end(),
    async connect() {
      try {
        return guarded(await pool.connect(), outageOf);
      } catch (error) {
        throw outageOf(error);
      }
    },
  };
}

/** After an outage the connection is given up, so that no rollback waits on it and no later query gets it. */
function guarded(client: pg.PoolClient, outageOf: (error: unknown) => StoreOutage): PostgresPoolClient {
  let outage: StoreOutage | undefined;
  const query = async (text: string, parameters: unknown[]): Promise<unknown> => {
    if (outage) throw outage;
    try {
      return await client.query(text, parameters.map(withoutNul));
    } catch (error) {
      if (error instanceof pg.DatabaseError && statementErrors.test(error.code ?? '')) throw error;
      outage = outageOf(error);
      throw outage;
    }
  };
  return { query, release: (discard?: boolean) => client.release(outage ?? discard) } as PostgresPoolClient;
}
