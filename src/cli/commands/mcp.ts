import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Duplex } from 'node:stream';
import { YnuoError } from '../../core/errors.js';
import { rawStdout } from '../../platform/terminal/output.js';
import type { McpOptions } from '../mcp/serve.js';

export async function mcp(options: McpOptions): Promise<number> {
  if (options.http === undefined && options.allowHost)
    throw new YnuoError('bad_usage', '--allow-host goes only with --http.');
  if (options.http === undefined && options.channel === undefined) return relayToChild();
  await (await import('../mcp/serve.js')).serve(options);
  return 0;
}

const channel = 3;

/**
 * Runs the command again in a child process, and relays the protocol to it on a descriptor of its own. The child's
 * standard output is this process's standard error, so not even a program that a tool starts can break into the
 * protocol. Returns the exit status.
 */
async function relayToChild(): Promise<number> {
  const args = [...process.execArgv, ...process.argv.slice(1), '--cwd', process.cwd(), '--channel', String(channel)];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 2, 2, 'pipe'] });
  // The child may end with a message unread, and its exit status says why.
  const socket = (child.stdio[channel] as Duplex).on('error', () => {});
  process.stdin.pipe(socket).pipe(rawStdout());
  for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => child.kill(signal));
  const [status, signal] = await once(child, 'exit');
  return status ?? 128 + constants.signals[signal as NodeJS.Signals];
}
