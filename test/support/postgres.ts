import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { afterAll, beforeAll, vi } from 'vitest';
import { choosePorts } from '../../src/server/dev-server.js';
import { findProgram } from './programs.js';

const initdb = findProgram('initdb');
const pgbouncer = findProgram('pgbouncer');
// Postgres and PgBouncer refuse to run as root.
const owner = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export const hasPostgres = initdb !== undefined;
export const hasPgBouncer = hasPostgres && pgbouncer !== undefined;
export const password = 'sesame/4711@door';

export async function query(url, text) {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/**
 * A real Postgres on a free loopback port, for the tests of one file.
 * With `pooled`, the URLs of new databases lead through PgBouncer in transaction mode.
 */
export function usePostgres({ pooled = false } = {}) {
  let folder = '';
  let [port, poolerPort] = [0, 0];
  let [server, pooler] = [null, null];
  let databases = 0;
  const urlOf = (database, user = 'ynuo') =>
    `postgres://${user}:${encodeURIComponent(password)}@127.0.0.1:${port}/${database}`;
  const throughPooler = (url) => url.replace(`:${port}/`, `:${poolerPort}/`);

  async function start() {
    const settings = ['listen_addresses=127.0.0.1', `port=${port}`, 'unix_socket_directories=', 'fsync=off'];
    const args = ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])];
    server = spawn(join(dirname(initdb), 'postgres'), args, { ...owner, cwd: folder, stdio: 'ignore' });
    await vi.waitFor(() => query(urlOf('postgres'), 'select 1'), { timeout: 60_000 });
  }

  async function startPooler() {
    ({ port: poolerPort } = await choosePorts({ port: 0, uiPort: 0 }));
    const settings = [
      ...['[databases]', `* = host=127.0.0.1 port=${port}`, '[pgbouncer]', 'pool_mode = transaction'],
      ...['listen_addr = 127.0.0.1', `listen_port = ${poolerPort}`, 'unix_socket_dir ='],
      ...['auth_type = scram-sha-256', 'auth_file = users'],
      // Few connections, taken in turn and wiped after each transaction, so that nothing can rely on a session.
      ...['default_pool_size = 4', 'server_round_robin = 1', 'server_reset_query_always = 1'],
    ];
    writeFileSync(join(folder, 'pgbouncer.ini'), settings.join('\n'));
    writeFileSync(join(folder, 'users'), `"ynuo" "${password}"\n`);
    pooler = spawn(pgbouncer, ['pgbouncer.ini'], { ...owner, cwd: folder, stdio: 'ignore' });
    await vi.waitFor(() => query(throughPooler(urlOf('postgres')), 'select 1'), { timeout: 60_000 });
  }

  /** Ends every connection with no checkpoint, so that the next start has to recover. */
  async function crash() {
    if (server?.exitCode === null && server.kill('SIGQUIT')) await once(server, 'exit');
  }

  /** The URL of a new, empty database. */
  async function createDatabase(options = '') {
    databases += 1;
    const name = `test_${databases}`;
    await query(urlOf('postgres'), `create database ${name} ${options}`);
    return pooled ? throughPooler(urlOf(name)) : urlOf(name);
  }

  /** Lets clients ask for TLS, and returns the file of the certificate, which is self-signed for localhost. */
  async function offerTls() {
    const args = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.crt'.split(' ');
    await promisify(execFile)(findProgram('openssl'), args, { ...owner, cwd: join(folder, 'data') });
    await query(urlOf('postgres'), 'alter system set ssl = on');
    await query(urlOf('postgres'), 'select pg_reload_conf()');
    await vi.waitUntil(async () => (await query(urlOf('postgres'), 'show ssl'))[0].ssl === 'on', { timeout: 60_000 });
    return join(folder, 'data', 'server.crt');
  }

  async function skipWithoutPgvector({ skip }) {
    const found = await query(urlOf('postgres'), "select 1 from pg_available_extensions where name = 'vector'");
    skip(found.length === 0 && !process.env.CI, 'This Postgres lacks pgvector.');
  }

  if (pooled ? hasPgBouncer : hasPostgres) {
    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), 'ynuo-postgres-'));
      writeFileSync(join(folder, 'password'), password);
      if (owner) chownSync(folder, owner.uid, owner.gid);
      const args = '-D data -U ynuo -E UTF8 --no-locale --no-sync --auth scram-sha-256 --pwfile password'.split(' ');
      await promisify(execFile)(initdb, args, { ...owner, cwd: folder });
      ({ port } = await choosePorts({ port: 0, uiPort: 0 }));
      await start();
      if (pooled) await startPooler();
    });
    afterAll(async () => {
      if (pooler?.exitCode === null && pooler.kill('SIGKILL')) await once(pooler, 'exit');
      await crash();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    });
  }
  return { start, crash, createDatabase, urlOf, offerTls, skipWithoutPgvector };
}
