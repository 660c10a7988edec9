import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { sql } from 'kysely';
import { describe, expect, test, vi } from 'vitest';
import { copyStore } from '../../../src/platform/store/copy/copy-store.js';
import { Notes, noteId } from '../../../src/platform/store/memory/notes.js';
import { chain, connect, eventsOf, nextWait } from '../../support/harness.js';
import { hasPgBouncer, query, usePostgres } from '../../support/postgres.js';
import { spawnWorker } from '../../support/worker-process.js';
import { recorded } from '../../upgrades/recordings.js';
import teller from '../../upgrades/teller.mjs';
import { ynuo as command, emptyHome, opened, relayTo } from './support.js';

const postgres = usePostgres({ pooled: true });
const task = { root: 'root', path: '', taskId: 'task' };
const awkward = `NUL \0, half a pair \ud83d, '"; \\u0000 订单 😀`;
const hasNoStore = async (url) => (await query(url, "select 1 from pg_tables where tablename = 'store'")).length === 0;

/** Returns a function that gives a new file with the store, since this process can't let go of one that it has opened. */
async function storeWith(fill) {
  const store = await opened(emptyHome());
  await fill(store);
  return async () => {
    const file = join(emptyHome(), 'ynuo.db');
    await sql`vacuum into ${file}`.execute(store.db);
    return file;
  };
}

const withEntry = (store) => store.events.append(task, [{ key: 'k', type: 'note', message: 'Noted' }]);

describe.skipIf(!hasPgBouncer)('store copy', () => {
  test('a task that waits for approval on SQLite ends on Postgres, with no write doubled', async () => {
    const { ynuo, address, taskQueue, home, startWorker } = await connect({ readsStore: false });
    const file = join(home, 'calls');
    vi.stubEnv('TELLER_FILE', file);
    const first = await spawnWorker({ config: resolve('test/upgrades/teller.mjs'), address, taskQueue, home });
    const text = awkward.repeat(100);
    const plan = chain(
      { id: 'before', tool: 'note', args: { text: '{{inputs.text}}' } },
      { id: 'pay', tool: 'pay', args: { text: '{{steps.before.text}}' } },
    );
    const started = await ynuo.start({ agent: 'teller', plan, inputs: { text } });
    const approval = await nextWait(started);

    const databaseUrl = await postgres.createDatabase();
    const copy = () => command({ YNUO_HOME: home, YNUO_DATABASE_URL: databaseUrl }, 'store', 'copy');
    expect(await copy()).toMatchObject({ status: 2, stderr: expect.stringMatching(/has .*ynuo.db open.*Stop it/) });
    // Killed, so that its last commits are still in the write-ahead log.
    await first.kill();
    const copied = await copy();
    expect(copied).toMatchObject({ status: 0, stdout: expect.stringContaining(' 1  calls') });
    expect(copied.stderr).toMatch(/Copied .* to Postgres at 127.0.0.1.*every row matches/);
    expect(copied.stderr).not.toMatch(/sesame|Left out/);

    await expect(startWorker(teller)).rejects.toThrow(/has been copied to Postgres.*Set YNUO_DATABASE_URL/);
    await startWorker(teller, { databaseUrl, home: emptyHome() });
    await started.approve(approval.id, { by: 'kim' });
    const result = await started.result();
    expect(result).toMatchObject({ status: 'done', output: { text }, effects: [{ tool: 'note' }, { tool: 'pay' }] });
    expect(readFileSync(file, 'utf8').match(/(?<="stepId":")\w+/g)).toEqual(['before', 'pay']);
    const calls = (await eventsOf(started)).filter(({ type }) => type === 'tool_call');
    expect(calls.map(({ stepId }) => stepId)).toEqual(['before', 'pay']);
    rmSync(join(home, 'ynuo.db.copied'));
    await expect(startWorker(teller)).rejects.toThrow('from another store');
  });

  test('any text, large values, vectors and positions arrive whole', async () => {
    const large = awkward.repeat(150_000);
    const [owner, draft] = [{ agent: awkward }, { kind: 'lesson', subject: 's', text: awkward }];
    const vector = Float32Array.of(0.1, -0, 1e-40, 7.038531e-26, 1 / 3);
    let ref = '';
    const file = await storeWith(async (store) => {
      ref = await store.artifacts.put('root', large);
      const entries = Array.from({ length: 1_200 }, (_, key) => ({ key, type: 'note', message: awkward }));
      await store.events.append(task, entries);
      await store.db.deleteFrom('events').where('position', '>', 1_000).execute();
      await new Notes(store).put(owner, 1, [draft]);
      await store.vectors.put('model', [{ note: noteId(owner, draft), passages: 'p', vectors: [vector] }]);
      await sql`create table own (id integer)`.execute(store.db);
    });
    const url = await postgres.createDatabase();
    // A store in which nothing has happened counts as empty.
    await opened('unused', url);
    expect(await copyStore(await file(), url)).toMatchObject({ rows: { events: 1_000 }, leftOut: ['own'] });

    const copy = await opened('unused', url);
    expect((await copy.artifacts.get(ref)) === large).toBe(true);
    expect(await new Notes(copy).list(owner, ['lesson'])).toMatchObject([{ text: awkward }]);
    const [{ vectors }] = await query(url, 'select vectors::float8[] from ynuo_store.note_vectors');
    expect(vectors).toEqual([...vector]);
    await withEntry(copy);
    expect(await copy.events.read('root', { after: 999 })).toMatchObject([
      { position: 1_000, message: awkward },
      { position: 1_201 },
    ]);
  });

  test('a store of 0.1.0 arrives in the current format, and its file stays as it was', async () => {
    const file = join(emptyHome(), 'ynuo.db');
    writeFileSync(file, recorded('stores/format-1.db'));
    const hash = (bytes) => createHash('sha256').update(bytes).digest('hex');
    const url = await postgres.createDatabase();
    expect((await copyStore(file, url)).leftOut).toEqual([]);
    expect(hash(readFileSync(file))).toBe(hash(recorded('stores/format-1.db')));
    const copy = await opened('unused', url);
    expect((await copy.tasks.find('learned')).record.goal).toBe('Look up order 1042');
  });

  test('it can be run again after a crash before or after its commit, and overwrites nothing', async () => {
    const file = await storeWith(withEntry);
    const url = await postgres.createDatabase();
    const relay = await relayTo(url);
    const goSilent = (table) => {
      relay.silent ||= table === 'notes';
    };
    const cutOff = await copyStore(await file(), `${relay.url}?query_timeout=1500`, goSilent).catch((error) => error);
    expect(cutOff).toMatchObject({ code: 'store_unavailable', message: expect.not.stringContaining('sesame') });
    expect([relay.silent, await hasNoStore(url)]).toEqual([true, true]);

    Object.assign(relay, { silent: false, loseCommitsOf: ['close copied'] });
    await expect(copyStore(await file(), relay.url)).rejects.toMatchObject({ code: 'store_unavailable' });
    expect(await copyStore(await file(), url)).toMatchObject({ alreadyCopied: true, rows: { events: 1 } });

    await expect(copyStore(await (await storeWith(withEntry))(), url)).rejects.toThrow('holds another store');
    await query(url, "update ynuo_store.events set entry = replace(entry, 'Noted', 'Voted')");
    await expect(copyStore(await file(), url)).rejects.toMatchObject({ code: 'store_not_empty' });
    expect(await query(url, 'select entry from ynuo_store.events')).toEqual([{ entry: '{"message":"Voted"}' }]);
  });

  test('a row that Postgres refuses or changes fails the whole copy', async () => {
    const url = await postgres.createDatabase();
    const damaged = await storeWith((store) =>
      sql`insert into artifacts (ref, root, json) values ('ref', 'root', 'a' || char(0) || 'b')`.execute(store.db),
    );
    await expect(copyStore(await damaged(), url)).rejects.toThrow(/row of the table "artifacts".*Nothing was copied/);
    expect(await hasNoStore(url)).toBe(true);

    await opened('unused', url);
    await query(url, 'alter table ynuo_store.events alter column at type real');
    await expect(copyStore(await (await storeWith(withEntry))(), url)).rejects.toThrow(/other rows .* "events"/);
    expect(await query(url, 'select 1 from ynuo_store.events')).toEqual([]);
  });
});
