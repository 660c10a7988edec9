// In WAL mode every connection holds a shared lock on the file for as long as it is open, and a dead process holds none.
// The driver keeps a closed connection's lock until its prepared statements are collected, so none is prepared here.
import { setTimeout as sleep } from 'node:timers/promises';
import { DatabaseSync } from '@photostructure/sqlite';
import { messageOf } from '../../core/errors.js';
import { currentFormat } from './migrations.js';
import { olderWorkerError, timeToLeave } from './older-workers.js';

export type SqliteConnection = InstanceType<typeof DatabaseSync>;

/** How long another process's upgrade is waited for. */
const upgradeTimeout = 20_000;

function isBusy(error: unknown): boolean {
  return messageOf(error).includes('database is locked');
}

/** A connection that keeps all others out, or nothing where another is open. */
export function openAlone(file: string): SqliteConnection | undefined {
  const database = new DatabaseSync(file, { timeout: 0 });
  try {
    database.exec('select 1 from sqlite_master; pragma locking_mode = exclusive; begin immediate; rollback');
    return database;
  } catch (error) {
    database.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
}

function stateOf(file: string): 'ready' | 'outdated' | 'busy' {
  const database = new DatabaseSync(file, { timeout: 0 });
  let isFound = false;
  const exists = (rows: string): boolean => {
    isFound = false;
    database.exec(`select found() from ${rows}`);
    return isFound;
  };
  try {
    database.function('found', () => {
      isFound = true;
      return null;
    });
    if (!exists("sqlite_master where name = 'store'") || !exists(`store where format < ${currentFormat}`))
      return 'ready';
    // Whoever is writing may be upgrading it.
    database.exec('begin immediate; rollback');
    return 'outdated';
  } catch (error) {
    if (isBusy(error)) return 'busy';
    throw error;
  } finally {
    database.close();
  }
}

/** A later version upgrades a store as it opens it, so whoever keeps an outdated one open is older. */
export async function refuseOlderProcesses(file: string): Promise<void> {
  const startedAt = Date.now();
  for (let state = stateOf(file); state !== 'ready'; state = stateOf(file)) {
    const alone = state === 'outdated' && openAlone(file);
    if (alone) return alone.close();
    const waited = Date.now() - startedAt;
    if (state === 'busy' && waited > upgradeTimeout) throw new Error('another program has locked it');
    if (state === 'outdated' && waited > timeToLeave)
      throw olderWorkerError(`An older version of Ynuo, or another program, has ${file} open.`);
    await sleep(20 + Math.random() * 80);
  }
}
