import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Duplex } from 'node:stream';
import { rawStdout } from '../../platform/terminal/output.js';

const channel = 3;

/**
 * Runs the command again in a child process, and relays the protocol to it on a descriptor of its own. The child's
 * standard output is this process's standard error, so not even a program that a tool starts can break into the
 * protocol. Returns the exit status.
 */
export async function relayToChild(): Promise<number> {
  const args = [...process.execArgv, ...process.argv.slice(1), '--cwd', process.cwd(), '--channel', String(channel)];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 2, 2, 'pipe'] });
  // The child may end with a message unread, and its exit status says why.
  const socket = (child.stdio[channel] as Duplex).on('error', () => {});
  process.stdin.pipe(socket).pipe(rawStdout());
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => child.kill(signal));
  const [status, signal] = await once(child, 'exit');
  return status ?? 128 + constants.signals[signal as NodeJS.Signals];
}
