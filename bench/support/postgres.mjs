import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { choosePorts } from '../../dist/server/dev-server.js';

// Postgres refuses to run as root.
const owner = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export const initdb = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'initdb'))
  .find(existsSync);

export const noPostgres = "Postgres's initdb is not on PATH.";

export async function query(url, text) {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** A new Postgres on a loopback port. It has the default settings, so each commit goes to the disk. */
export async function startPostgres() {
  const programs = dirname(realpathSync(initdb));
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-postgres-'));
  const password = randomUUID();
  writeFileSync(join(folder, 'password'), password);
  if (owner) chownSync(folder, owner.uid, owner.gid);
  const options = { ...owner, cwd: folder, env: { PATH: process.env.PATH } };
  const setUp = '-D data -U bench -E UTF8 --no-locale --no-sync --auth scram-sha-256 --pwfile password';
  await promisify(execFile)(join(programs, 'initdb'), setUp.split(' '), options);

  const { port } = await choosePorts({ port: 0, uiPort: 0 });
  const args = ['-D', 'data', '-h', '127.0.0.1', '-p', String(port), '-k', ''];
  const server = spawn(join(programs, 'postgres'), args, { ...options, stdio: 'ignore' });
  const exited = once(server, 'exit');
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  // Unlike SIGKILL, this also ends the server's children and frees its shared memory.
  const quit = () => server.kill('SIGQUIT');
  const abandon = () => quit() && remove();
  process.on('exit', abandon);

  const url = `postgres://bench:${password}@127.0.0.1:${port}/postgres`;
  while (!(await query(url, 'select 1').catch(() => undefined))) {
    if (server.exitCode !== null) throw new Error(`Postgres ended with ${server.exitCode} as it started.`);
    await sleep(100);
  }
  return {
    url,
    folder,
    async stop({ keepFolder = false } = {}) {
      process.off('exit', abandon);
      quit();
      await exited;
      if (!keepFolder) remove();
    },
  };
}
