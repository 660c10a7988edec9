import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { YnuoError } from '../core/errors.js';
import type { Ports } from './state.js';

const defaultPorts: Ports = { port: 7233, uiPort: 8233 };
const startTimeout = 60_000;
const stopTimeout = 2_000;

const dynamicConfig = [
  // A task's 100 calls may all end during one workflow task. Past this many events, Temporal fails it and forces a replay.
  'history.maximumBufferedEventsBatch=1000',
  // These two take most of the server's share out of a step's time.
  'history.transferProcessorMaxPollRPS=10000',
  'system.enableActivityEagerExecution=true',
  // Timers fire on time, which shortens recovery from a crash.
  'history.timerProcessorMaxTimeShift="50ms"',
  // The server would take those frequent reads of its timers for a stuck reader, and hand them to one that can starve.
  'history.queueReaderStuckCriticalAttempts=0',
  // Otherwise `erase` waits up to a minute for a workflow that has just ended.
  'history.transferProcessorEnsureCloseBeforeDelete=false',
  // The longer retention has to hold for a new folder's first task too.
  'system.namespaceCacheRefreshInterval="500ms"',
];

// Principals take turns in a queue. `autoEnableV2` would switch a queue while its first task is added, and can strand that.
const fairness = ['matching.enableFairness=true', 'matching.enableMigration=true'];

interface DevServerOptions {
  port: number;
  /** Default: no UI. */
  uiPort?: number;
  /** Default: in memory. */
  databaseFile?: string;
}

export function devServerArguments({ port, uiPort, databaseFile }: DevServerOptions, isFair = true): string[] {
  return [
    ...['server', 'start-dev', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'error'],
    ...(uiPort ? ['--ui-port', String(uiPort)] : ['--headless']),
    ...(databaseFile ? ['--db-filename', databaseFile] : []),
    ...[...dynamicConfig, ...(isFair ? fairness : [])].flatMap((value) => ['--dynamic-config-value', value]),
  ];
}

/** Below the ephemeral range, where any new connection could take the port before the server binds it. */
const sparePort = (): number => randomInt(20_000, 32_768);

async function freePort(wanted: number, triesLeft = 100): Promise<number> {
  const port = wanted || sparePort();
  const probe = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1');
  try {
    await once(probe, 'listening');
  } catch (error) {
    if (triesLeft === 0) throw error;
    return freePort(0, triesLeft - 1);
  }
  await once(probe.close(), 'close');
  return port;
}

export async function choosePorts(wanted: Ports = defaultPorts): Promise<Ports> {
  const [port, uiPort] = await Promise.all([freePort(wanted.port), freePort(wanted.uiPort)]);
  return { port, uiPort };
}

/** A server before 1.31 may drop a queue's backlog when fairness is turned on. */
function takesFairness(cli: string): boolean {
  const { stdout } = spawnSync(cli, ['--version'], { encoding: 'utf8', timeout: startTimeout, windowsHide: true });
  const [, major, minor] = /Server (\d+)\.(\d+)/.exec(stdout ?? '') ?? [];
  return Number(major) > 1 || Number(minor) >= 31;
}

export function spawnDevServer(cli: string, options: DevServerOptions): ChildProcess {
  const server = spawn(cli, devServerArguments(options, takesFairness(cli)), {
    stdio: ['ignore', 'pipe', 'pipe'],
    windowsHide: true,
  });
  server.stderr.pipe(process.stderr);
  return server;
}

/** Waits for the server to print its port. Probing the port could reach someone else's server. */
export function waitUntilListening(server: ChildProcess, port: number): Promise<void> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => server.kill('SIGKILL'), startTimeout);
    let banner = '';
    let stderrTail = '';
    const fail = (cause: string): void => {
      clearTimeout(timer);
      const remedy = 'Check that it is a recent Temporal CLI, or name another with YNUO_TEMPORAL_CLI.';
      reject(new YnuoError('server_failed', `${server.spawnfile} did not start a server (${cause}). ${remedy}`));
    };
    server.stdout?.on('data', (text) => {
      banner += text;
      if (!banner.includes(`:${port}`)) return;
      clearTimeout(timer);
      resolve();
    });
    server.stderr?.on('data', (text) => {
      stderrTail = (stderrTail + text).slice(-500);
    });
    server.on('error', (error) => fail(error.message));
    server.on('close', (code, signal) => fail(stderrTail.trim() || `it ended with ${signal ?? code}`));
  });
}

export async function stopDevServer(server: ChildProcess): Promise<void> {
  if (!server.kill('SIGTERM')) return;
  const timer = setTimeout(() => server.kill('SIGKILL'), stopTimeout);
  await once(server, 'exit');
  clearTimeout(timer);
}
