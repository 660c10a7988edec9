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

const findProgram = (name) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

export const initdb = findProgram('initdb');
export const pgbouncer = findProgram('pgbouncer');

export const noPostgres = "Postgres's initdb is not on PATH.";

export async function query(url, text) {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

async function waitUntilUp(name, server, url) {
  while (!(await query(url, 'select 1').catch(() => undefined))) {
    if (server.exitCode !== null) throw new Error(`${name} ended with ${server.exitCode} as it started.`);
    await sleep(100);
  }
}

/** Few connections, taken in turn and wiped after each transaction, so that nothing can rely on a session. */
const poolerSettings = (serverPort, port) => `[databases]
* = host=127.0.0.1 port=${serverPort}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
server_reset_query_always = 1
`;

/**
 * A new Postgres on a loopback port. It has the default settings, so each commit goes to the disk.
 * With `pooled`, its URL leads through PgBouncer in transaction mode.
 */
export async function startPostgres({ pooled = false } = {}) {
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
  let pooler;
  const exited = once(server, 'exit');
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  // Unlike SIGKILL, this also ends the server's children and frees its shared memory.
  const quit = () => {
    pooler?.kill('SIGKILL');
    return server.kill('SIGQUIT');
  };
  const abandon = () => quit() && remove();
  process.on('exit', abandon);

  const urlAt = (port) => `postgres://bench:${password}@127.0.0.1:${port}/postgres`;
  let url = urlAt(port);
  await waitUntilUp('Postgres', server, url);
  if (pooled) {
    const { port: poolerPort } = await choosePorts({ port: 0, uiPort: 0 });
    writeFileSync(join(folder, 'pgbouncer.ini'), poolerSettings(port, poolerPort));
    writeFileSync(join(folder, 'users'), `"bench" "${password}"\n`);
    pooler = spawn(pgbouncer, ['pgbouncer.ini'], { ...options, stdio: 'ignore' });
    url = urlAt(poolerPort);
    await waitUntilUp('PgBouncer', pooler, url);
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
