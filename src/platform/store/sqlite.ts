import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  Kysely,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  sql,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../core/errors.js';
import { type OpenedDatabase, withoutNul } from './dialect.js';
import { migrate } from './migrations.js';
import type { Database } from './schema.js';
import { refuseOlderProcesses, type SqliteConnection } from './sqlite-lock.js';

// The driver is synchronous, so waiting in it for another process's lock stops this one's heartbeats. It waits only for
// a moment, and the rest of the time is spent in the event loop.
const busyTimeout = 5;
const lockTimeout = 1_000;
const openTimeout = 20_000;

export function adapt(database: SqliteConnection): SqliteDatabase {
  const statements = new LRUCache<string, ReturnType<typeof database.prepare>>({
    max: 200,
    memoMethod: (text) => database.prepare(text),
  });
  return {
    close: () => database.close(),
    prepare(text) {
      const statement = statements.memo(text);
      return {
        reader: /^\s*(select|pragma|with)\b|\breturning\b/i.test(text),
        all: (parameters) => statement.all(...parameters.map(withoutNul)),
        run: (parameters) => statement.run(...parameters.map(withoutNul)),
        iterate: (parameters) => statement.iterate(...parameters.map(withoutNul)),
      };
    },
  };
}

function isLocked(error: unknown): boolean {
  return /locked|busy/i.test(messageOf(error));
}

async function whenUnlocked<T>(timeout: number, work: () => Promise<T>): Promise<T> {
  for (const giveUpAt = Date.now() + timeout; ; await sleep(busyTimeout)) {
    try {
      return await work();
    } catch (error) {
      if (!isLocked(error) || Date.now() > giveUpAt) throw error;
    }
  }
}

function waitingForLocks(connection: DatabaseConnection): DatabaseConnection {
  return {
    executeQuery: (query) => whenUnlocked(lockTimeout, () => connection.executeQuery(query)),
    streamQuery: (...args) => connection.streamQuery(...args),
  };
}

let queueTail: Promise<void> = Promise.resolve();

class ImmediateDriver extends SqliteDriver {
  private unlock = (): void => {};

  /** One connection at a time in a process: waiting for a lock blocks the thread that its holder needs. */
  override async acquireConnection(): Promise<DatabaseConnection> {
    const before = queueTail;
    let unlock = this.unlock;
    queueTail = new Promise((resolve) => {
      unlock = resolve;
    });
    await before;
    this.unlock = unlock;
    return waitingForLocks(await super.acquireConnection());
  }

  override async releaseConnection(): Promise<void> {
    await super.releaseConnection();
    this.unlock();
  }

  /** Takes the write lock at the start: a transaction that upgrades later fails at once instead of waiting. */
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

async function connect(file: string): Promise<OpenedDatabase> {
  const config = { database: adapt(new DatabaseSync(file, { timeout: busyTimeout })) };
  const dialect = Object.assign(new SqliteDialect(config), { createDriver: (): Driver => new ImmediateDriver(config) });
  const db = new Kysely<Database>({ dialect });
  try {
    await sql`pragma journal_mode = wal`.execute(db);
    await sql`pragma synchronous = full`.execute(db);
    return { db, id: await migrate(db), name: file };
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

export async function openSqlite(file: string): Promise<OpenedDatabase> {
  mkdirSync(dirname(file), { recursive: true });
  // The store holds masked values in the clear, so only its owner may read it.
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  await refuseOlderProcesses(file);
  return whenUnlocked(openTimeout, () => connect(file));
}
