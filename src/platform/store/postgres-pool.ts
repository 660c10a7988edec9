import type { PostgresPool, PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { messageOf } from '../../core/errors.js';
import type { DatabaseAddress } from './database-url.js';
import { withoutNul } from './dialect.js';
import { StoreOutage } from './outage.js';

type Query = (text: string, parameters: unknown[]) => Promise<unknown>;

/** SQLSTATEs that blame the statement: bad data, a constraint, bad SQL (but not a missing right), a size limit. */
const statementErrors = /^(22|23|42(?!501)|54)/;

// For this pool alone, since the user's program may use pg too. Positions, times and counts all fit a double.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

/** A pool that throws `StoreOutage` for every connection failure. Many of pg's own errors have no code. */
export function createPool({
  connectionString,
  name,
  connectTimeout = 10_000,
  timeouts,
}: DatabaseAddress): PostgresPool {
  const pool = new pg.Pool({
    connectionString,
    connectionTimeoutMillis: connectTimeout,
    fallback_application_name: 'ynuo-store',
    // A script that has read the store ends without closing its client.
    allowExitOnIdle: true,
    keepAlive: true,
    max: 10,
    pipeline: true,
    // For a server that has vanished, and so enforces nothing. The URL can override it.
    query_timeout: 35_000,
    types,
  });
  // A broken connection fails its next query. Without a listener, its error event would end the process.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));

  const outageOf = (error: unknown): StoreOutage => {
    // A host with several addresses fails with one error for each, and no message.
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    return new StoreOutage(`Cannot use Postgres at ${name}: ${messageOf(cause)}`, { cause });
  };
  return {
    end: () => pool.end(),
    async connect() {
      try {
        const client = await pool.connect();
        return guarded(client, withSettings(client, timeouts), outageOf);
      } catch (error) {
        throw outageOf(error);
      }
    },
  };
}

/**
 * Behind a pooler, a session's settings would pass to other clients. So each transaction makes them for itself, and a
 * statement outside one gets its own, which is pipelined and takes no further round trip.
 */
function withSettings(client: pg.PoolClient, timeouts: DatabaseAddress['timeouts']): Query {
  const settings = Object.entries(timeouts).map(([name, value]) => `set local ${name} = ${value}`);
  const begin = (text: string): Promise<unknown> => client.query([text, ...settings].join('; '));
  let inTransaction = false;
  return async (text, parameters) => {
    if (/^(begin|start transaction)\b/.test(text)) {
      inTransaction = true;
      return begin(text).then(() => ({ rows: [] }));
    }
    if (inTransaction) {
      inTransaction = text !== 'commit' && text !== 'rollback';
      return client.query(text, parameters);
    }
    // All three must have ended before the connection is used again. After an error, the commit rolls back.
    const sent = [begin('begin'), client.query(text, parameters), client.query('commit')];
    await Promise.allSettled(sent);
    for (const statement of sent) await statement;
    return sent[1];
  };
}

/** After an outage the connection is given up, so that no rollback waits on it and no later query gets it. */
function guarded(client: pg.PoolClient, send: Query, outageOf: (error: unknown) => StoreOutage): PostgresPoolClient {
  let outage: StoreOutage | undefined;
  const query: Query = async (text, parameters) => {
    if (outage) throw outage;
    try {
      return await send(text, parameters.map(withoutNul));
    } catch (error) {
      if (error instanceof pg.DatabaseError && statementErrors.test(error.code ?? '')) throw error;
      outage = outageOf(error);
      throw outage;
    }
  };
  return { query, release: (discard?: boolean) => client.release(outage ?? discard) } as PostgresPoolClient;
}
