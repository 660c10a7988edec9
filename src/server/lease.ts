import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { messageOf, YnuoError } from '../core/errors.js';
import { createHome } from './settings.js';
import { greetingFor, type KeeperMessage, type Ports, readState, serverFile, serverFolder } from './state.js';

const keeperScript = join(fileURLToPath(import.meta.url), '../../../dist/server/keeper.js');
const greetingTimeout = 3_000;
const keeperTimeout = 60_000;

interface Joined {
  socket: Socket;
  ports: Ports;
}

/** Resolves once the server is up, or to nothing where the folder has no live keeper. */
async function joinKeeper(home: string, keepAlive: boolean): Promise<Joined | undefined> {
  const port = readState(home)?.keeperPort;
  if (!port) return undefined;
  return new Promise((resolve, reject) => {
    const socket = connect({ host: '127.0.0.1', port, timeout: greetingTimeout });
    if (!keepAlive) socket.unref();
    socket.on('timeout', () => socket.destroy()).on('close', () => resolve(undefined));
    const lines = createInterface(socket).on('error', () => socket.destroy());
    lines.once('line', (greeting) => {
      if (greeting !== greetingFor(home)) return void socket.destroy();
      socket.setTimeout(0);
      lines.on('line', (line) => {
        const message: KeeperMessage = JSON.parse(line);
        if ('note' in message) console.error(message.note);
        else if ('ready' in message) resolve({ socket: socket.unref(), ports: message.ready });
        else reject(new YnuoError(message.failed.code, message.failed.message));
      });
    });
  });
}

function spawnKeeper(home: string): ChildProcess {
  createHome(home);
  let log: number;
  try {
    mkdirSync(serverFolder(home), { recursive: true, mode: 0o700 });
    writeFileSync(join(serverFolder(home), '.gitignore'), '*\n');
    log = openSync(serverFile(home, 'server.log'), 'a');
  } catch (error) {
    throw new YnuoError('bad_home', `Cannot write to the data folder ${home}: ${messageOf(error)}. Check YNUO_HOME.`);
  }
  // Detached, so that Ctrl-C in the starter's terminal doesn't take the server from the others.
  const keeper = spawn(process.execPath, [keeperScript, home], {
    detached: true,
    stdio: ['ignore', 'ignore', log],
    env: { ...process.env, NODE_OPTIONS: '' },
    windowsHide: true,
  });
  closeSync(log);
  keeper.on('error', () => {}).unref();
  return keeper;
}

async function joinOrStart(home: string, keepAlive: boolean): Promise<Joined> {
  const giveUpAt = Date.now() + keeperTimeout;
  let keeper: ChildProcess | undefined;
  for (;;) {
    const joined = await joinKeeper(home, keepAlive);
    if (joined) return joined;
    if (keeper?.exitCode || Date.now() > giveUpAt) {
      const log = serverFile(home, 'server.log');
      throw new YnuoError('server_failed', `The embedded Temporal server did not start. Its log is ${log}.`);
    }
    // A keeper leaves quietly when another has the folder, and that one may have been on its way out.
    if (!keeper || keeper.exitCode === 0 || keeper.signalCode) keeper = spawnKeeper(home);
    await sleep(25, undefined, { ref: keepAlive });
  }
}

/** A lease is an open connection to the folder's keeper, so it ends with its process however that ends. */
export async function takeLease(home: string, start: boolean): Promise<{ ports: Ports; release(): Promise<void> }> {
  const first = start ? await joinOrStart(home, true) : await joinKeeper(home, true);
  if (!first) {
    throw new YnuoError(
      'no_server',
      `No Temporal server is running for ${home}. Start one with "ynuo dev", or set TEMPORAL_ADDRESS.`,
    );
  }
  let released = false;
  let held: Socket;
  function hold({ socket }: Joined): void {
    held = socket;
    if (released) socket.destroy();
    socket.once('close', () => {
      // The keeper was killed. Its successor brings the server back on the same port.
      if (!released) joinOrStart(home, false).then(hold, (error) => console.error(messageOf(error)));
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
