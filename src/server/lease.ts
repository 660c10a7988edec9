import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { messageOf, YnuoError } from '../core/errors.js';
import { createHome } from './settings.js';
import { handshakeFor, type Ports, readState, type SupervisorMessage, serverFile, serverFolder } from './state.js';

const handshakeTimeout = 3_000;
const supervisorTimeout = 60_000;

interface Lease {
  socket: Socket;
  ports: Ports;
}

/** Resolves once the server is up, or to nothing where the folder has no live supervisor. */
async function connectToSupervisor(home: string, keepAlive: boolean): Promise<Lease | undefined> {
  const port = readState(home)?.keeperPort;
  if (!port) return undefined;
  return new Promise((resolve, reject) => {
    const socket = connect({ host: '127.0.0.1', port, timeout: handshakeTimeout });
    if (!keepAlive) socket.unref();
    socket.on('timeout', () => socket.destroy()).on('close', () => resolve(undefined));
    const lines = createInterface(socket).on('error', () => socket.destroy());
    lines.once('line', (handshake) => {
      if (handshake !== handshakeFor(home)) return void socket.destroy();
      socket.setTimeout(0);
      lines.on('line', (line) => {
        const message: SupervisorMessage = JSON.parse(line);
        if ('note' in message) console.error(message.note);
        else if ('ready' in message) resolve({ socket: socket.unref(), ports: message.ready });
        else reject(new YnuoError(message.failed.code, message.failed.message));
      });
    });
  });
}

async function spawnSupervisor(home: string): Promise<ChildProcess> {
  createHome(home);
  let script: string;
  let log: number;
  try {
    mkdirSync(serverFolder(home), { recursive: true, mode: 0o700 });
    writeFileSync(join(serverFolder(home), '.gitignore'), '*\n');
    script = await supervisorScript(home);
    log = openSync(serverFile(home, 'server.log'), 'a');
  } catch (error) {
    throw new YnuoError('bad_home', `Cannot write to the data folder ${home}: ${messageOf(error)}. Check YNUO_HOME.`);
  }
  // Detached, so that Ctrl-C in the starter's terminal doesn't take the server from the others.
  const supervisor = spawn(process.execPath, [script, home], {
    detached: true,
    stdio: ['ignore', 'ignore', log],
    env: { ...process.env, NODE_OPTIONS: '' },
    windowsHide: true,
  });
  closeSync(log);
  supervisor.on('error', () => {}).unref();
  return supervisor;
}

async function connectOrStart(home: string, keepAlive: boolean): Promise<Lease> {
  const giveUpAt = Date.now() + supervisorTimeout;
  let supervisor: ChildProcess | undefined;
  for (;;) {
    const lease = await connectToSupervisor(home, keepAlive);
    if (lease) return lease;
    if (supervisor?.exitCode || Date.now() > giveUpAt) {
      const log = serverFile(home, 'server.log');
      throw new YnuoError('server_failed', `The embedded Temporal server did not start. Its log is ${log}.`);
    }
    // A supervisor exits with 0 if another holds the lock. That one may have been stopping, so try again.
    if (!supervisor || supervisor.exitCode === 0 || supervisor.signalCode) supervisor = await spawnSupervisor(home);
    await sleep(25, undefined, { ref: keepAlive });
  }
}

/** A lease is an open connection to the folder's supervisor, so it ends with its process however that ends. */
export async function takeLease(home: string, start: boolean): Promise<{ ports: Ports; release(): Promise<void> }> {
  const first = start ? await connectOrStart(home, true) : await connectToSupervisor(home, true);
  if (!first) {
    throw new YnuoError(
      'no_server',
      `No Temporal server is running for ${home}. Start one with "ynuo dev", or set TEMPORAL_ADDRESS.`,
    );
  }
  let released = false;
  let held: Socket;
  function hold({ socket }: Lease): void {
    held = socket;
    if (released) socket.destroy();
    socket.once('close', () => {
      // The supervisor was killed. Its successor brings the server back on the same port.
      if (!released) connectOrStart(home, false).then(hold, (error) => console.error(messageOf(error)));
    });
  }
  hold(first);
  return {
    ports: first.ports,
    async release() {
      released = true;
      held.destroy();
    },
  };
}

/** The path of the supervisor's script. In a bundle, which has no such file, it is written into the data folder. */
async function supervisorScript(home: string): Promise<string> {
  const installed = installedScript();
  if (installed) return installed;
  const { supervisorSource } = await import('./supervisor-source.js');
  const file = serverFile(home, 'supervisor.mjs');
  // Renamed into place, because another process may be about to run it.
  writeFileSync(`${file}.${process.pid}`, supervisorSource);
  renameSync(`${file}.${process.pid}`, file);
  return file;
}

/** The installed script is preferred, since the packages that it can make use of are sure to be beside it. */
function installedScript(): string | undefined {
  try {
    const here = fileURLToPath(import.meta.url);
    const script = join(here, '../../../dist/server/supervisor.js');
    return /server[\\/]lease\.[jt]s$/.test(here) && existsSync(script) ? script : undefined;
  } catch {
    // A CommonJS bundle has no `import.meta.url`.
    return undefined;
  }
}
