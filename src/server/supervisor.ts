// The supervisor: a process that runs one folder's Temporal server for as long as anything holds a lease on it.
import { type ChildProcess, execFile } from 'node:child_process';
import { once } from 'node:events';
import { constants, fstatSync, openSync, realpathSync, rmSync, statSync, truncateSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf, YnuoError } from '../core/errors.js';
import { choosePorts, spawnDevServer, stopDevServer, waitUntilListening } from './dev-server.js';
import { findTemporalCli } from './find-cli.js';
import {
  handshakeFor,
  type Ports,
  readState,
  type SupervisorMessage,
  serverFile,
  serverFolder,
  writeState,
} from './state.js';

const firstLeaseTimeout = 15_000;
const idleTimeout = 1_000;
const launchAttempts = 3;
/** `O_EXLOCK` of macOS and the BSDs, which Node has no name for. */
const exclusiveLock = 0x20;
/** Versions of Node differ in whether they pad a shorter name. */
const socketNameLength = 108;

/** A lock ends when it is garbage-collected. */
const held: unknown[] = [];

const home = realpathSync(process.argv[2] as string);
const databaseFile = serverFile(home, 'temporal.db');

if (!(await lockFolder(home))) process.exit(0);

const handshake = handshakeFor(home);
const holders = new Set<Socket>();
let { serverPid, ports } = readState(home) ?? {};
let server: ChildProcess | undefined;
let serving: Ports | undefined;
let stopping = false;
let idle = setTimeout(stop, firstLeaseTimeout);

function broadcast(message: SupervisorMessage, sockets: Iterable<Socket> = holders): void {
  for (const socket of sockets) socket.write(`${JSON.stringify(message)}\n`);
}

function acceptLease(socket: Socket): void {
  clearTimeout(idle);
  holders.add(socket);
  socket.on('error', () => {}).resume();
  socket.on('close', () => {
    holders.delete(socket);
    if (holders.size === 0) idle = setTimeout(stop, idleTimeout);
  });
  socket.write(`${handshake}\n`);
  if (serving) broadcast({ ready: serving }, [socket]);
}

async function stop(): Promise<void> {
  if (stopping) return;
  stopping = true;
  serving = undefined;
  listener.close();
  if (server) await stopDevServer(server);
  else await killOrphanedServer(serverPid, databaseFile);
  // Holders that are left will start another supervisor, which needs to know their port.
  if (holders.size === 0 && readState(home)?.keeperPid === process.pid) rmSync(serverFile(home, 'state.json'));
  process.exit(0);
}

function saveState(): void {
  writeState(home, { keeperPort, keeperPid: process.pid, serverPid, ports });
}

/** Starts the server, and again whenever it dies. Another program can take a port between the choice and its use. */
async function superviseServer(): Promise<void> {
  const cli = await findTemporalCli({ onNote: (note) => broadcast({ note }) });
  await killOrphanedServer(serverPid, databaseFile);
  for (let failures = 0; ; ) {
    ports = await choosePorts(ports);
    if (stopping) return;
    server = spawnDevServer(cli, { ...ports, databaseFile });
    serverPid = server.pid;
    saveState();
    const ended = once(server, 'exit').catch(() => {});
    try {
      await waitUntilListening(server, ports.port);
      failures = 0;
      serving = ports;
      broadcast({ ready: serving });
    } catch (error) {
      if (++failures === launchAttempts) throw error;
    }
    await ended;
    serving = undefined;
  }
}

const listener = createServer(acceptLease).listen(0, '127.0.0.1');
await once(listener, 'listening');
const keeperPort = (listener.address() as AddressInfo).port;
truncateSync(serverFile(home, 'server.log'));
saveState();
process.on('SIGTERM', stop).on('SIGINT', stop);

// Waits for the first lease, so that a failure to start can be reported to its holder.
await once(listener, 'connection');
try {
  await superviseServer();
} catch (error) {
  broadcast({ failed: { code: error instanceof YnuoError ? error.code : 'server_failed', message: messageOf(error) } });
  await stop();
}

/** Empty for a process that is gone. On Windows a server never outlives its supervisor. */
async function commandLineOf(pid: number): Promise<string> {
  try {
    if (process.platform === 'linux') return (await readFile(`/proc/${pid}/cmdline`, 'utf8')).replaceAll('\0', ' ');
    return (await promisify(execFile)('ps', ['-ww', '-o', 'args=', '-p', String(pid)])).stdout;
  } catch {
    return '';
  }
}

/** Ends the server of a supervisor that was killed. The process ID may be another program's by now, hence the check. */
async function killOrphanedServer(pid: number | undefined, databaseFile: string): Promise<void> {
  if (!pid || !(await commandLineOf(pid)).includes(` --db-filename ${databaseFile} `)) return;
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    return;
  }
  while (await commandLineOf(pid)) await sleep(20);
  // Its command line vanishes a moment before its ports are free.
  await sleep(200);
}

// One supervisor for a folder. Each lock here is one that the system lifts when its holder is killed.

/** Holds the folder until this process ends. Returns false if another supervisor has it. */
async function lockFolder(home: string): Promise<boolean> {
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
