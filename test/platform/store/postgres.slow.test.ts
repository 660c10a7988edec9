import { inspect } from 'node:util';
import { sql } from 'kysely';
import pg from 'pg';
import { describe, expect, test, vi } from 'vitest';
import { withLock } from '../../../src/platform/store/database/dialect.js';
import { isOutage } from '../../../src/platform/store/database/outage.js';
import { Notes, noteId } from '../../../src/platform/store/memory/notes.js';
import { openStore } from '../../../src/platform/store/store.js';
import { hasPostgres, password, query, usePostgres } from '../../support/postgres.js';
import { findProgram } from '../../support/programs.js';
import { opened, relayTo } from './support.js';

const postgres = usePostgres();
const open = (url) => opened('unused', url);
const failureOf = (work) =>
  work.then(
    () => expect.unreachable(),
    (error) => error,
  );
const task = { root: 'root', path: '', taskId: 'task' };
const append = (store, key) => store.events.append(task, [{ key, type: 'note', message: key }]);

describe.skipIf(!hasPostgres)('Postgres', () => {
  test('a database that cannot be used is named with the cause, and without the password', async () => {
    await query(postgres.urlOf('postgres'), `create role guest login password '${password}'`);
    const silent = Object.assign(await relayTo(postgres.urlOf('postgres')), { silent: true });
    for (const [url, cause] of [
      [postgres.urlOf('postgres', 'nobody'), /password authentication failed/],
      [postgres.urlOf('missing'), /"missing" does not exist/],
      [postgres.urlOf('postgres', 'guest'), /must own the schema ynuo_store/],
      [await postgres.createDatabase("encoding 'LATIN1' template template0"), /LATIN1.*UTF8/],
      [`${silent.url}?connect_timeout=0.2`, /timeout/],
      [`${postgres.urlOf('postgres')}?sslrootcert=missing.pem`, /missing\.pem/],
    ]) {
      const error = await failureOf(openStore('unused', url));
      expect(error).toMatchObject({ code: 'store_unavailable', message: expect.stringMatching(cause) });
      expect(error.message).toContain('Postgres at 127.0.0.1:');
      expect(inspect(error)).not.toContain('sesame');
    }
  });

  test("the user's own tables and their own use of pg are left alone", async () => {
    const url = await postgres.createDatabase();
    await query(url, 'create table tasks (id int); create table store (id int)');
    await append(await open(url), 'one');
    await query(url, 'create table events (id int)');
    expect(await query(url, 'select count(*) from events')).toEqual([{ count: '0' }]);
    expect(await query(url, "select count(*)::int from pg_tables where schemaname = 'public'")).toEqual([{ count: 3 }]);
  });

  test('recall gives the same without pgvector, and uses it from any schema once it is there', async (context) => {
    await postgres.skipWithoutPgvector(context);
    const admin = await postgres.createDatabase();
    await query(admin, `create role plain login password '${password}'; create schema ynuo_store authorization plain`);
    const url = admin.replace('ynuo:', 'plain:');
    const [owner, draft] = [{ agent: 'shop' }, { kind: 'lesson', subject: 's', text: 'Text' }];
    const note = noteId(owner, draft);
    const wave = (step) => Float32Array.from({ length: 384 }, (_, at) => Math.sin(at * step) / 14);
    const compare = async (store) => (await store.vectors.compare(owner, 'model', [wave(1), wave(2.001)])).get(note);

    const without = await open(url);
    await new Notes(without).put(owner, 1, [draft]);
    await without.vectors.put('model', [{ note, passages: 'p', vectors: [wave(1.002), wave(2)] }]);
    const expected = await compare(without);
    expect(Math.min(...expected)).toBeGreaterThan(0.8);

    await query(
      admin,
      'create schema extras; grant usage on schema extras to plain; create extension vector schema extras',
    );
    const sent = vi.spyOn(pg.Client.prototype, 'query');
    expect(await compare(await open(url))).toEqual(expected.map((cosine) => expect.closeTo(cosine, 5)));
    expect(sent.mock.calls.map(([text]) => text).join()).toContain('"extras"."inner_product"');
    sent.mockRestore();
  });

  test('a new store installs pgvector where its role may', async (context) => {
    await postgres.skipWithoutPgvector(context);
    const url = await postgres.createDatabase();
    await open(url);
    expect(await query(url, "select 1 from pg_extension where extname = 'vector'")).toHaveLength(1);
  });

  test('every way of not getting through is an outage, after which the store works again', async () => {
    const url = await postgres.createDatabase();
    const relay = await relayTo(url);
    const store = await open(url);
    const expectOutage = async (work, cause) => {
      const error = await failureOf(work);
      expect(error.message).toMatch(cause);
      expect(isOutage(error)).toBe(true);
    };
    const [hasty, distant] = [
      await open(`${url}?statement_timeout=1000`),
      await open(`${relay.url}?query_timeout=1000`),
    ];
    relay.silent = true;
    await Promise.all([
      expectOutage(sql`select pg_sleep(60)`.execute(hasty.db), /statement timeout/),
      expectOutage(append(distant, 'unheard'), /read timeout/),
    ]);
    relay.silent = false;
    await append(distant, 'heard');

    await expectOutage(sql`select pg_terminate_backend(pg_backend_pid())`.execute(store.db), /terminating connection/);
    await expectOutage(withLock(store.db, 'root', postgres.crash), /connection|ECONNRESET|EPIPE/i);
    await expectOutage(append(store, 'refused'), /ECONNREFUSED/);
    await postgres.start();
    await append(store, 'back');
    expect((await store.events.read('root')).map(({ message }) => message)).toEqual(['heard', 'back']);
    expect(isOutage(await failureOf(sql`select nonsense`.execute(store.db)))).toBe(false);
  });

  test.skipIf(!findProgram('openssl'))(
    'each documented way of asking for TLS encrypts, and a certificate that is not trusted names the remedy',
    async () => {
      const url = await postgres.createDatabase();
      const authority = await postgres.offerTls();
      for (const parameters of [
        `sslmode=verify-full&sslrootcert=${authority}`,
        'sslmode=require&uselibpqcompat=true',
      ]) {
        const { db } = await open(`${url.replace('127.0.0.1', 'localhost')}?${parameters}`);
        const { rows } = await sql`select ssl from pg_stat_ssl where pid = pg_backend_pid()`.execute(db);
        expect(rows).toEqual([{ ssl: true }]);
      }
      await expect(open(`${url}?sslmode=verify-full`)).rejects.toThrow(/self-signed.*sslrootcert.*uselibpqcompat/);
    },
  );

  test("a worker that freezes in a transaction loses the task's turn", async () => {
    const url = await postgres.createDatabase();
    const [other, frozen] = [await open(url), await open(`${url}?idle_in_transaction_session_timeout=500`)];
    expect(isOutage(await failureOf(withLock(frozen.db, 'root', () => append(other, 'meanwhile'))))).toBe(true);
    expect(await other.events.read('root')).toHaveLength(1);
  });
});
