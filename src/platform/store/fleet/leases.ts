// Where the workers of a store post their leases. Each worker loads this in a thread, so it imports as little as it can.
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Lease {
  id: string;
  namespace: string;
  taskQueue: string;
  /** The worker's name in Temporal, where no other has the same. */
  identity?: string;
  /** Workers that state the same machine can see each other's processes. */
  machine: string;
  pid: number;
  liveness: number;
  /** Changes with every renewal. It is by the worker's own clock. */
  renewedAt: number;
  /** What its event loop is doing. One that is `recovering` was blocked a moment ago. */
  state: 'running' | 'blocked' | 'recovering' | 'stopped';
  activities: HeldActivity[];
}

export interface HeldActivity {
  key: string;
  workflowId: string;
  attempt: number;
  /** When the timeout of the tool that it runs is over. */
  deadline?: number;
  /** Its worker has been blocked for too long to keep it. */
  lapsed?: boolean;
}

export type LeasePlace = { folder: string } | { connectionString: string; table: string };

export interface Leases {
  /** Posts the lease, and then reads all. Their activities are many, so without `whole` they may be left out. */
  exchange(lease: Lease, whole: boolean): Promise<Lease[]>;
  remove(id: string): Promise<void>;
  close(): Promise<void>;
}

const connectTimeout = 4_000;
const queryTimeout = 2_000;

export function openLeases(place: LeasePlace): Promise<Leases> | Leases {
  return 'folder' in place ? inFolder(place.folder) : inPostgres(place.connectionString, place.table);
}

/** Beside SQLite's file and not in it, since a worker can be blocked while it holds that file's one lock. */
function inFolder(folder: string): Leases {
  const fileOf = (id: string): string => join(folder, `ynuo.db.lease-${id}`);
  return {
    async exchange(lease) {
      writeFileSync(`${fileOf(lease.id)}.new`, JSON.stringify(lease), { mode: 0o600 });
      renameSync(`${fileOf(lease.id)}.new`, fileOf(lease.id));
      return leasesInFolder(folder);
    },
    async remove(id) {
      for (const file of [fileOf(id), `${fileOf(id)}.new`]) rmSync(file, { force: true });
    },
    async close() {},
  };
}

export function leasesInFolder(folder: string): Lease[] {
  const read = (name: string): Lease[] => {
    try {
      return [JSON.parse(readFileSync(join(folder, name), 'utf8'))];
    } catch (error) {
      // A power cut can leave a file empty.
      if (error instanceof SyntaxError) rmSync(join(folder, name), { force: true });
      else if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      return [];
    }
  };
  return readdirSync(folder).flatMap((name) => (/^ynuo\.db\.lease-\w+$/.test(name) ? read(name) : []));
}

async function inPostgres(connectionString: string, table: string): Promise<Leases> {
  const { default: pg } = await import('pg');
  const pool = new pg.Pool({
    connectionString,
    fallback_application_name: 'ynuo-lease',
    max: 1,
    connectionTimeoutMillis: connectTimeout,
    query_timeout: queryTimeout,
  });
  pool.on('error', () => {});
  return {
    async exchange({ activities, ...lease }, whole) {
      await pool.query(
        `insert into ${table} values ($1, $2, $3) on conflict (id) do update set lease = $2, activities = $3`,
        [lease.id, JSON.stringify(lease), JSON.stringify(activities)],
      );
      const { rows } = await pool.query(`select lease, ${whole ? '' : `'[]' as`} activities from ${table}`);
      return rows.map((row) => ({ ...JSON.parse(row.lease), activities: JSON.parse(row.activities) }));
    },
    remove: async (id) => void (await pool.query(`delete from ${table} where id = $1`, [id])),
    close: () => pool.end(),
  };
}
