// Checks of the settings, Temporal and the store. They leave no data folder or store behind where there was none.

import { accessSync, constants, existsSync, mkdtempSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { recentPollers } from '../../client/workers.js';
import { messageOf } from '../../core/errors.js';
import { openStore, type Store } from '../../platform/store/store.js';
import { pluralise } from '../../report/format.js';
import { locateServer, type Server, serverAddress } from '../../server/locate.js';
import { homeFolder, setting } from '../../server/settings.js';
import { drainTimeout, listenAddress, logLevel } from '../../workers/settings.js';
import { hasServer, temporalClient } from '../access/server.js';
import { existingStore } from '../access/store.js';
import { failed, type Outcome, ok } from './finding.js';

const answerTimeout = 10_000;

export async function checkSettings(): Promise<Outcome> {
  const readers = [
    logLevel,
    () => drainTimeout(undefined, '3s'),
    () => listenAddress('health'),
    () => listenAddress('metrics'),
  ];
  const readings = await Promise.allSettled(readers.map(async (read) => read()));
  const problems = readings.flatMap((reading) => (reading.status === 'rejected' ? [messageOf(reading.reason)] : []));
  return problems.length > 0 ? failed(problems.join('\n')) : ok("The workers' environment variables are valid.");
}

export async function checkTemporal(taskQueue: string): Promise<Outcome> {
  if (serverAddress() !== undefined || hasServer())
    return describeServer(await locateServer({ start: true }), taskQueue);
  return inScratchFolder(async (home) => {
    await (await locateServer({ home, start: true })).release();
    return ok('The embedded server starts. To use a server of your own, set TEMPORAL_ADDRESS.');
  });
}

async function describeServer(server: Server, taskQueue: string): Promise<Outcome> {
  const { connection, namespace, embedded } = server;
  const client = temporalClient(server);
  const pollers = await client.withDeadline(Date.now() + answerTimeout, () => recentPollers(client, taskQueue));
  const workers =
    pollers.length > 0
      ? `The task queue "${taskQueue}" has ${pluralise(pollers.length, 'worker')}.`
      : `The task queue "${taskQueue}" has no worker now. "ynuo run" brings its own, and other tasks need "ynuo worker".`;
  const name = embedded ? 'The embedded server' : 'The server';
  return ok(`${name} at ${connection.address} has the namespace "${namespace}". ${workers}`);
}

export async function checkStore(): Promise<Outcome> {
  const store = await existingStore();
  if (store) return checkWriting(store);
  const url = setting('YNUO_DATABASE_URL');
  if (url) {
    const name = await (await import('../../platform/store/postgres.js')).checkRoomForStore(url);
    return ok(`${name} answers. It has no store yet, and the first worker will make one.`);
  }
  const home = homeFolder();
  if (!canHoldFiles(home)) return failed(`${home} cannot be written. Set YNUO_HOME to a folder that can.`);
  await inScratchFolder(async (scratch) => (await openStore(scratch)).close());
  return ok(`There is no store yet. The first worker will make one, in SQLite in ${home}.`);
}

async function checkWriting({ db, name }: Store): Promise<Outcome> {
  try {
    // No row has this key. A database that is read-only refuses the statement all the same.
    await db.deleteFrom('tasks').where('key', '=', '').execute();
    return ok(`${name} can be read and written.`);
  } catch (error) {
    const remedy = 'Let this user write to it, or correct YNUO_DATABASE_URL or YNUO_HOME.';
    return failed(`${name} cannot be written (${messageOf(error)}). ${remedy}`);
  }
}

/** Whether the folder can be written, or else made. */
function canHoldFiles(folder: string): boolean {
  if (!existsSync(folder)) return dirname(folder) !== folder && canHoldFiles(dirname(folder));
  try {
    accessSync(folder, constants.W_OK);
    return statSync(folder).isDirectory();
  } catch {
    return false;
  }
}

/** The folder stays after a failure, whose message may point to a log in it. */
async function inScratchFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-doctor-'));
  const result = await use(folder);
  await rm(folder, { recursive: true, force: true, maxRetries: 5 }).catch(() => {});
  return result;
}
