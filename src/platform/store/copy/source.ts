// The SQLite side of a copy.

import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import { Kysely, SqliteDialect } from 'kysely';
import { messageOf, YnuoError } from '../../../core/errors.js';
import { adapt, type SqliteConnection } from '../database/sqlite.js';
import { hasTables, migrateIn } from '../migrations/migrations.js';
import type { Database } from '../schema.js';

export interface SourceTable {
  name: string;
  columns: string[];
  checksum: Checksum;
  /** In bytes. */
  largestRow: number;
  /** The highest position ever given out, which pruning may have removed. */
  lastPosition?: number;
  rows(): Iterable<Cell[]>;
}

export interface Source {
  id: string;
  /** In the order of their creation, so each comes after those that it refers to. */
  tables: SourceTable[];
}

/** How long a process that is just ending gets to let go of the store. */
const timeToLeave = 2_000;

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export function sizeOf(row: Cell[]): number {
  return row.reduce<number>((bytes, cell) => bytes + (cell instanceof Uint8Array ? cell.length : 8), 0);
}

/** Keeps every other process out of the store meanwhile. It is seen in the current format, and left as it was. */
export async function withSource<T>(file: string, use: (source: Source) => Promise<T>): Promise<T> {
  const noStore = new YnuoError(
    'no_store',
    `There is no store at ${file}. Run this where the worker ran, or set YNUO_HOME.`,
  );
  if (!existsSync(file)) throw noStore;
  let database: SqliteConnection | undefined;
  try {
    database = await lock(file);
    // Never committed, so neither is the migration.
    database.exec('begin immediate');
    const db = new Kysely<Database>({ dialect: new SqliteDialect({ database: adapt(database) }) });
    if (!(await hasTables(db))) throw noStore;
    return await use({ id: await migrateIn(db), tables: readTables(database) });
  } catch (error) {
    if (error instanceof YnuoError) throw error;
    throw new YnuoError('store_unavailable', `Cannot read the store ${file}: ${messageOf(error)}. Nothing was copied.`);
  } finally {
    if (database?.isTransaction) database.exec('rollback');
    database?.close();
  }
}

/** In WAL mode every connection holds a shared lock on the file for as long as it is open, and a dead process holds none. */
async function lock(file: string): Promise<SqliteConnection> {
  for (const until = Date.now() + timeToLeave; Date.now() < until; await sleep(100)) {
    const database = new DatabaseSync(file, { timeout: 0 });
    try {
      database.exec('select 1 from sqlite_master; pragma locking_mode = exclusive; begin immediate; rollback');
      return database;
    } catch (error) {
      database.close();
      if (!messageOf(error).includes('database is locked')) throw error;
    }
  }
  throw new YnuoError(
    'store_in_use',
    `A worker or another program has ${file} open, and a copy would miss what it writes. Stop it, and run this again.`,
  );
}

function readTables(database: SqliteConnection): SourceTable[] {
  const tables: { name: string; seq: number | null }[] = database
    .prepare(
      `select name, (select seq from sqlite_sequence where name = tables.name) as seq from sqlite_master as tables
       where type = 'table' and name not glob 'sqlite_*' order by rowid`,
    )
    .all();
  return tables.map(({ name, seq }) => {
    const columns: { name: string; type: string }[] = database.prepare(`pragma table_info(${quoted(name)})`).all();
    const cells = columns.map(({ name, type }) =>
      /text/i.test(type) ? `cast(${quoted(name)} as blob)` : quoted(name),
    );
    const statement = database.prepare(`select ${cells.join()} from ${quoted(name)}`);
    statement.setReturnArrays(true);
    const rows = (): Iterable<Cell[]> => statement.iterate();
    const checksum = new Checksum();
    let largestRow = 0;
    for (const row of rows()) {
      checksum.add(row.map((cell) => (cell instanceof Uint8Array ? hashBytes(cell) : cell)));
      largestRow = Math.max(largestRow, sizeOf(row));
    }
    return {
      name,
      columns: columns.map(({ name }) => name),
      checksum,
      largestRow,
      lastPosition: seq ?? undefined,
      rows,
    };
  });
}

/** Text and blobs are bytes, so that nothing is decoded on the way. */
export type Cell = Uint8Array | number | null;

export function hashBytes(bytes: Uint8Array | string): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** Of a table's rows, in any order. */
export class Checksum {
  rows = 0;
  private sum = 0n;

  /** A text or blob is given as its `hashBytes`. */
  add(row: (string | number | null)[]): void {
    this.rows += 1;
    this.sum += BigInt(`0x${hashBytes(JSON.stringify(row))}`);
  }

  equals(other: Checksum): boolean {
    return this.rows === other.rows && this.sum === other.sum;
  }
}
