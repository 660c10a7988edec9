import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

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
export async function killOrphanedServer(pid: number | undefined, databaseFile: string): Promise<void> {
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
