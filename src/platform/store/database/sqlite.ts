import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import {
  type DatabaseConnection,
  type Driver,
  Kysely,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
  sql,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../../core/errors.js';
import { migrate, type QueueCheck } from '../migrations/migrations.js';
import type { Database } from '../schema.js';
import { directAccess, type OpenedDatabase, type Work, withoutNul } from './dialect.js';
import { isOutage } from './outage.js';

export type SqliteConnection = InstanceType<typeof DatabaseSync>;

// The driver is synchronous, so waiting in it for another process's lock stops this one's heartbeats. It waits only for
// a moment, and the rest of the time is spent in the event loop.
const busyTimeout = 5;
const lockTimeout = 1_000;
const openTimeout = 20_000;

export function adapt(database: SqliteConnection): SqliteDatabase {
  const statements = new LRUCache<string, SqliteStatement>({ max: 200 });
  const prepare = (text: string): SqliteStatement => {
    const statement = database.prepare(text);
    const adapted: SqliteStatement = {
      reader: /^\s*(select|pragma|with)\b|\breturning\b/i.test(text),
      all: (parameters) => statement.all(...parameters.map(withoutNul)),
      run: (parameters) => statement.run(...parameters.map(withoutNul)),
      iterate: (parameters) => statement.iterate(...parameters.map(withoutNul)),
    };
    statements.set(text, adapted);
    return adapted;
  };
  return { close: () => database.close(), prepare: (text) => statements.get(text) ?? prepare(text) };
}

function isLocked(error: unknown): boolean {
  return /locked|busy/i.test(messageOf(error));
}

async function whenUnlocked<T>(timeout: number, work: () => T | Promise<T>): Promise<T> {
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

/** One connection at a time in a process: waiting for a lock blocks the thread that its holder needs. */
function joinQueue(): { turn: Promise<void>; leave(): void } {
  const turn = queueTail;
  let leave = (): void => {};
  queueTail = new Promise((resolve) => {
    leave = resolve;
  });
  return { turn, leave };
}

class QueuedDriver extends SqliteDriver {
  private leave = (): void => {};

  override async acquireConnection(): Promise<DatabaseConnection> {
    const { turn, leave } = joinQueue();
    await turn;
    this.leave = leave;
    return waitingForLocks(await super.acquireConnection());
  }

  override async releaseConnection(): Promise<void> {
    await super.releaseConnection();
    this.leave();
  }
}

/** Sets whether commits wait for the disk. The write-ahead log is one file, so one that does takes all earlier ones along. */
function durabilitySwitch(connection: SqliteConnection): (durable: boolean) => void {
  let current: boolean | undefined;
  return (durable) => {
    if (durable !== current) connection.exec(`pragma synchronous = ${durable ? 'full' : 'normal'}`);
    current = durable;
  };
}

/** Runs the transactions of one connection. */
function transactor(
  connection: SqliteConnection,
  database: SqliteDatabase,
  setDurable: (durable: boolean) => void,
): Transact {
  const prepare = (text: string): SqliteStatement => {
    // After some errors SQLite rolls back by itself, and a later statement would be committed alone.
    if (!connection.isTransaction) throw new Error('The transaction has ended.');
    return database.prepare(text);
  };
  const transaction = new Kysely<Database>({ dialect: new SqliteDialect({ database: { ...database, prepare } }) });
  directAccess.set(transaction, { tryQuery: (text, parameters) => prepare(text).all(parameters) });
  const begin = (durable: boolean): void => {
    setDurable(durable);
    // Takes the write lock at the start: a transaction that upgrades later fails at once instead of waiting.
    database.prepare('begin immediate').run([]);
  };
  return async (work, durable) => {
    const { turn, leave } = joinQueue();
    await turn;
    try {
      if (!connection.isOpen) throw new Error('The store is closed.');
      await whenUnlocked(lockTimeout, () => begin(durable));
      const result = await work(transaction);
      prepare('commit').run([]);
      return result;
    } finally {
      leave();
      if (connection.isOpen && connection.isTransaction) connection.exec('rollback');
    }
  };
}

export function kyselyFor(connection: SqliteConnection): Kysely<Database> {
  const database = adapt(connection);
  const setDurable = durabilitySwitch(connection);
  // A statement outside a transaction is always committed durably.
  const prepare = (text: string): SqliteStatement => {
    setDurable(true);
    return database.prepare(text);
  };
  const createDriver = (): Driver => new QueuedDriver({ database: { ...database, prepare } });
  const db = new Kysely<Database>({ dialect: Object.assign(new SqliteDialect({ database }), { createDriver }) });
  const transact = transactor(connection, database, setDurable);
  const group = new GroupCommit(transact);
  directAccess.set(db, {
    tryQuery(text, parameters) {
      // A reader needs no turn, but must not see what an open transaction may yet roll back.
      if (!connection.isOpen || connection.isTransaction || !text.startsWith('select')) return undefined;
      try {
        return database.prepare(text).all(parameters);
      } catch (error) {
        if (isLocked(error)) return undefined;
        throw error;
      }
    },
    transact: (key, work, { shared, durable = true }) =>
      shared ? group.add(key, work, durable) : transact(work, durable),
  });
  return db;
}

async function connect(file: string, checkQueues?: QueueCheck): Promise<OpenedDatabase> {
  const db = kyselyFor(new DatabaseSync(file, { timeout: busyTimeout }));
  try {
    await sql`pragma journal_mode = wal`.execute(db);
    return { db, id: await migrate(db, checkQueues), name: file };
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

export async function openSqlite(file: string, checkQueues?: QueueCheck): Promise<OpenedDatabase> {
  mkdirSync(dirname(file), { recursive: true });
  // The store holds masked values in the clear, so only its owner may read it.
  try {
    closeSync(openSync(file, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  const changedAt = statSync(file).ctimeMs;
  return { ...(await whenUnlocked(openTimeout, () => connect(file, checkQueues))), changedAt };
}

// SQLite has one writer, and waits for the disk at each commit. Changes that are ready together share that wait.

type Transact = <T>(work: Work<T>, durable: boolean) => Promise<T>;

interface Member {
  work: Work<unknown>;
  durable: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

class GroupCommit {
  private members: Member[] = [];
  private lastKey?: string;

  constructor(private readonly transact: Transact) {}

  /** Resolves once the work is committed. It may run twice, so it must change nothing but the database. */
  add<T>(key: string, work: Work<T>, durable: boolean): Promise<T> {
    const isAlone = key === (this.lastKey ?? key);
    this.lastKey = key;
    return new Promise((resolve, reject) => {
      if (this.members.push({ work, durable, resolve, reject }) > 1) return;
      // Where only one task is at work, nobody would join it.
      if (isAlone) this.commit(this.members.splice(0));
      else void nextTurn().then(() => this.commit(this.members.splice(0)));
    });
  }

  private commit(members: Member[]): void {
    const runAll: Work<unknown[]> = async (transaction) => {
      const results = [];
      for (const { work } of members) results.push(await work(transaction));
      return results;
    };
    this.transact(
      runAll,
      members.some(({ durable }) => durable),
    ).then(
      (results) => {
        for (const [index, { resolve }] of members.entries()) resolve(results[index]);
      },
      (error) => {
        for (const member of members) {
          // One member's fault must not fail the others.
          if (members.length > 1 && !isOutage(error)) this.commit([member]);
          else member.reject(error);
        }
      },
    );
  }
}
