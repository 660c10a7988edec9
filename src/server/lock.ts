// One supervisor for a folder. Each lock here is one that the system lifts when its holder is killed.
import { once } from 'node:events';
import { constants, fstatSync, openSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { messageOf } from '../core/errors.js';
import { serverFile, serverFolder } from './state.js';

/** `O_EXLOCK` of macOS and the BSDs, which Node has no name for. */
const exclusiveLock = 0x20;
/** Versions of Node differ in whether they pad a shorter name. */
const socketNameLength = 108;

/** A lock ends when it is garbage-collected. */
const held: unknown[] = [];

/** Holds the folder until this process ends. Returns false if another supervisor has it. */
export async function lockFolder(home: string): Promise<boolean> {
  return (await lockWithNode(home)) && (await lockWithSqlite(home));
}

/** Needs no package, so every supervisor takes it, also one that a bundle has brought along. */
async function lockWithNode(home: string): Promise<boolean> {
  try {
    if (process.platform === 'linux') {
      // The folder stays open, so that a new one at the same path can't get its number.
      const { dev, ino } = fstatSync(openSync(serverFolder(home), 'r'), { bigint: true });
      await listenOn(`\0ynuo-${dev}-${ino}-`.padEnd(socketNameLength, '_'));
    } else if (process.platform === 'win32') {
      const { dev, ino } = statSync(serverFolder(home), { bigint: true });
      await listenOn(`\\\\.\\pipe\\ynuo-${dev}-${ino}`);
    } else {
      openSync(serverFile(home, 'supervisor.lock'), constants.O_CREAT | constants.O_NONBLOCK | exclusiveLock);
    }
    return true;
  } catch (error) {
    // A system that has no such lock is left with SQLite's.
    return !['EADDRINUSE', 'EAGAIN'].includes((error as NodeJS.ErrnoException).code ?? '');
  }
}

async function listenOn(name: string): Promise<void> {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(name), 'listening');
}

/** Also keeps out a supervisor in another container, and one of release 0.1.0. A bundle may lack the native module. */
async function lockWithSqlite(home: string): Promise<boolean> {
  const sqlite = await import('@photostructure/sqlite').catch(() => undefined);
  if (!sqlite) return true;
  const database = new sqlite.DatabaseSync(serverFile(home, 'keeper.lock'));
  held.push(database);
  try {
    database.exec('pragma journal_mode = off; begin exclusive');
    return true;
  } catch (error) {
    if (/locked|busy/i.test(messageOf(error))) return false;
    throw error;
  }
}
