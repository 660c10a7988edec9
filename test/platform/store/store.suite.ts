import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { createRedactor } from '../../../src/platform/redaction/redactor.js';
import { unsentCall } from '../../../src/platform/store/effects/ledger.js';
import { loadsOfOthers, saveLoad } from '../../../src/platform/store/fleet/model-loads.js';
import { LearnedTemplates } from '../../../src/platform/store/memory/learned-templates.js';
import { Notes, noteId } from '../../../src/platform/store/memory/notes.js';
import { currentFormat } from '../../../src/platform/store/migrations/migrations.js';
import { removeTree, treesIdleSince } from '../../../src/platform/store/removal/pruning.js';
import { forgetTurns, Turns } from '../../../src/platform/store/sessions/messages.js';
import { findStore } from '../../../src/platform/store/store.js';
import { placeIn } from './support.js';

const task = { root: 'root', path: '', taskId: 'task' };
const awkward = `NUL \0, half a pair \ud83d, '"; \\u0000 %_ 订单 😀`;
const range = (length) => Array.from({ length }, (_, index) => index);
const call = (requestId, rest = {}) => ({
  ...unsentCall,
  requestId,
  path: '',
  fingerprint: 'f',
  effect: 'write',
  ...rest,
});
const event = { type: 'tool_call', message: 'Called' };
const idsOf = (entries) => entries.map(({ requestId }) => requestId);

/** Runs on SQLite, unless `createDatabase` makes another database. */
export function testStore(createDatabase = undefined) {
  const place = placeIn(createDatabase);

  test('workers that start together get one store, and looking for it makes none', async () => {
    const { home, url, open } = await place();
    expect(await findStore(home, url)).toBeUndefined();
    expect(await findStore(home, url)).toBeUndefined();
    const stores = await Promise.all(range(6).map(open));
    expect(await stores[0].db.selectFrom('store').select(['id', 'format']).execute()).toEqual([
      { id: stores[0].id, format: currentFormat },
    ]);
    expect(new Set(stores.map(({ id }) => id)).size).toBe(1);
    expect((await (await place()).open()).id).not.toBe(stores[0].id);
  });

  test('a store of a newer format is refused', async () => {
    const { open } = await place();
    await (await open()).db
      .updateTable('store')
      .set({ format: currentFormat + 1 })
      .execute();
    await expect(open()).rejects.toMatchObject({ code: 'store_too_new', message: expect.stringMatching(/Upgrade/) });
  });

  test('any text comes back as it went in, and times as numbers', async () => {
    const { open } = await place();
    const [writer, reader] = [await open(), await open()];
    const startedAt = Date.UTC(2040, 0);
    const record = { ...task, key: 'root', taskId: 'task\0two', goal: awkward, startedAt };
    const owner = { agent: 'shop', principal: awkward + randomBytes(4_000).toString('hex') };
    const large = awkward.repeat(50_000);
    await writer.tasks.put(record);
    await writer.events.append(task, [{ key: awkward, at: startedAt, type: 'note', message: awkward }]);
    await writer.ledger.save(task, call('a', { args: { inline: awkward } }), event);
    await new Notes(writer).put(owner, startedAt, [{ kind: 'lesson', subject: awkward, text: awkward }]);
    await new Turns(writer, { ...owner, session: owner.principal }).add('root', startedAt, { lines: [awkward] });
    const masked = await createRedactor(writer, 'root', { secrets: [awkward] }).mask(`Say ${awkward}`);

    expect(await reader.tasks.find('task\0two')).toEqual({ record });
    expect(await reader.tasks.find('task')).toBeUndefined();
    expect((await reader.artifacts.get(await writer.artifacts.put('root', large))) === large).toBe(true);
    expect((await reader.events.read('root'))[0]).toMatchObject({ at: '2040-01-01T00:00:00.000Z', message: awkward });
    expect((await reader.ledger.get('a')).args).toEqual({ inline: awkward });
    expect(await new Notes(reader).list(owner, ['lesson'])).toMatchObject([{ ...owner, text: awkward, at: startedAt }]);
    expect(await new Turns(reader, { ...owner, session: owner.principal }).list()).toEqual([{ lines: [awkward] }]);
    expect(masked).toBe('Say [SECRET_1]');
    expect(await createRedactor(reader, 'root').restore(masked)).toBe(`Say ${awkward}`);
    await expect(reader.artifacts.get(awkward)).rejects.toMatchObject({ code: 'artifact_missing' });
  });

  test("an ID finds its latest task, and an artifact is its root's alone", async () => {
    const { tasks, artifacts } = await (await place()).open();
    await tasks.put({ ...task, key: 'late', root: 'late', startedAt: 10 });
    await tasks.put({ ...task, key: 'early', root: 'early', startedAt: 9 });
    expect(await tasks.locate('task')).toEqual({ key: 'late', root: 'late', hasResult: false });
    await tasks.close('late', { steps: [] });
    expect((await tasks.find('task')).snapshot).toEqual({ steps: [] });
    const ref = await artifacts.put('late', [1]);
    expect(await artifacts.put('late', [1])).toBe(ref);
    await expect(artifacts.getText(ref, 'early', 0, 9)).rejects.toMatchObject({ code: 'artifact_missing' });
  });

  test('a large value is stored in pieces, and comes back whole, in stretches and in a list', async () => {
    const { artifacts, db } = await (await place()).open();
    const value = { rows: range(30_000).map((id) => ({ id, awkward })), text: '😀'.repeat(900_000) };
    const json = JSON.stringify(value);
    const saved = await artifacts.save('root', value);
    expect(saved.bytes).toBe(Buffer.byteLength(json));
    expect(await artifacts.save('root', value)).toEqual(saved);
    const rows = await db.selectFrom('artifacts').selectAll().execute();
    expect(rows.filter((row) => row.root !== 'root' || row.json.length > json.length / 2)).toHaveLength(0);

    const [one, other] = await Promise.all([artifacts.load(saved), artifacts.load(saved)]);
    expect([JSON.stringify(one) === json, one === other]).toEqual([true, true]);
    for (const start of [0, 1_000_001, json.length - 5]) {
      const { text, length } = await artifacts.getText(saved.ref, 'root', start, start + 1_000_000);
      expect([text === json.slice(start, start + 1_000_000), length]).toEqual([true, json.length]);
    }
    const list = await artifacts.load(await artifacts.saveList('root', [{ inline: 1 }, saved, { inline: null }]));
    expect(JSON.stringify(list) === `[1,${json},null]`).toBe(true);
  });

  test('the first reply stands, a second is counted too, and usage adds up by path', async () => {
    const { decisions } = await (await place()).open();
    const put = (key, path, reply, cost) =>
      decisions.put({ key, root: 'root', path, role: 'planner', reply, inputTokens: 2e9, outputTokens: 3, cost });
    expect(await decisions.usage('root', '')).toEqual({ modelCalls: 0, inputTokens: 0, outputTokens: 0 });
    await put('one', 'a_b/', awkward, 0.25);
    expect(await put('one', 'a_b/', 'later', 9)).toBe(awkward);
    // Saved again, as after an outage.
    await put('one', 'a_b/', awkward, 0.25);
    await put('one', 'a_b/', 'later', 9);
    await put('two', 'axb/', 'other');
    expect(await decisions.usage('root', '')).toEqual({ modelCalls: 3, inputTokens: 6e9, outputTokens: 9, cost: 9.25 });
    expect((await decisions.usage('root', 'a_b/')).modelCalls).toBe(2);
  });

  test('of two workers that change one call, one does', async () => {
    const { open } = await place();
    const workers = [await open(), await open()];
    for (const id of 'abcdefgh') {
      const saved = await Promise.all(workers.map(({ ledger }) => ledger.save(task, call(id), event)));
      expect(saved.filter(Boolean)).toMatchObject([{ version: 1 }]);
    }
    expect(await workers[0].events.read('root')).toHaveLength(8);
  });

  test('the ledger lists unfinished calls as they began, then the others as they completed', async () => {
    const { ledger } = await (await place()).open();
    const latest = {};
    const change = async (id, state) => {
      latest[id] = await ledger.save(task, { ...(latest[id] ?? call(id)), state }, event);
    };
    for (const id of 'zyxwv') await change(id, 'sent');
    for (const id of 'vxwv') await change(id, 'done');
    await change('z', 'unknown');
    expect(idsOf(await ledger.list('root', '', ['write']))).toEqual([...'zyvxw']);
    expect(idsOf(await ledger.writesLike('root', 'f'))).toEqual([...'xwv']);
    const next = (before, after = Number.MAX_SAFE_INTEGER) => ledger.nextWrite('root', { before, after });
    const last = await next(Number.MAX_SAFE_INTEGER);
    const earlier = await next(last.sequence);
    expect(idsOf([last, earlier, await next(earlier.sequence, earlier.sequence)])).toEqual(['w', 'x', 'w']);
  });

  test('a reader that follows the log misses nothing while two workers append to it', async () => {
    const { open } = await place();
    const [reader, one, other] = [await open(), await open(), await open()];
    const seen = [];
    const follow = async () => seen.push(...(await reader.events.read('root', { after: seen.at(-1)?.position })));
    let writing = true;
    // Long transactions beside short ones, so that a later position is ready before an earlier one.
    const written = Promise.all([
      ...range(4).map((batch) =>
        one.events.append(
          task,
          range(25).map((n) => ({ ...event, key: `${batch}:${n}` })),
        ),
      ),
      (async () => {
        for (const n of range(20)) await other.ledger.save(task, call(`call${n}`, { state: 'done' }), event);
      })(),
    ]).finally(() => {
      writing = false;
    });
    while (writing) await follow();
    await written;
    await follow();
    expect(seen).toHaveLength(120);
    expect(await one.events.append(task, [{ ...event, key: '0:0' }])).toBe(0);
  });

  test('two workers never give one placeholder to two values', async () => {
    const { open } = await place();
    const redactors = [await open(), await open()].map((store) => createRedactor(store, 'root', { personal: true }));
    const addresses = range(12).map((n) => `person${n}@example.com`);
    const masked = await Promise.all(addresses.map((address, n) => redactors[n % 2].mask(address)));
    expect(new Set(masked).size).toBe(12);
    expect(await createRedactor(await open(), 'root').restore(masked)).toEqual(addresses);
  });

  test('memory keeps the latest note, the turns in order and the status of a template', async () => {
    const store = await (await place()).open();
    const owner = { agent: 'shop' };
    const [notes, turns, templates] = [
      new Notes(store),
      new Turns(store, { ...owner, session: 's' }),
      new LearnedTemplates(store),
    ];
    for (const at of [1, 3, 2]) await notes.put(owner, at, [{ kind: 'preference', subject: 'seat', text: `${at}` }]);
    expect(await notes.all()).toMatchObject([{ text: '3' }]);
    for (const at of range(7)) await turns.add(`task${at}`, at, { lines: [`${at}`] });
    expect((await turns.list()).flatMap(({ lines }) => lines)).toEqual([...'0123456']);
    expect(await forgetTurns(store, owner)).toBe(7);
    const draft = { pattern: ['refund'], writes: true };
    const id = await templates.put(owner, 1, draft);
    for (const [before, after] of [
      ['accepted', 'accepted'],
      ['lapsed', 'pending'],
    ]) {
      await templates.setStatus(id, before);
      await templates.put(owner, 2, draft);
      expect(await templates.list(owner)).toMatchObject([{ id, status: after, at: 2 }]);
    }
  });

  test("vectors are compared by a note's closest passage, kept for each model, and go with their note", async () => {
    const store = await (await place()).open();
    const [owner, draft] = [{ agent: 'shop' }, { kind: 'lesson', subject: 's', text: 'Text' }];
    const note = noteId(owner, draft);
    const vectors = (...rows) => rows.map((row) => Float32Array.from(row));
    await new Notes(store).put(owner, 1, [draft]);
    await store.vectors.put('flat', [{ note, passages: 'old', vectors: vectors([0, -1]) }]);
    await store.vectors.put('flat', [{ note, passages: 'new', vectors: vectors([1, 1e-40], [0.6, 0.8]) }]);
    await store.vectors.put('deep', [{ note, passages: 'new', vectors: vectors([0, 0, 1]) }]);

    const flat = await store.vectors.compare(owner, 'flat', vectors([1, 0], [0, 1], [-1, 0]));
    expect([...flat]).toEqual([[note, [1, expect.closeTo(0.8), expect.closeTo(-0.6)]]]);
    expect([...(await store.vectors.compare(owner, 'deep', vectors([0, 0, 1])))]).toEqual([[note, [1]]]);
    expect([...(await store.vectors.digests(owner, 'flat'))]).toEqual([[note, 'new']]);
    expect((await store.vectors.compare({ ...owner, principal: 'other' }, 'flat', vectors([1, 0]))).size).toBe(0);
    await new Notes(store).remove([note]);
    expect(await store.db.selectFrom('note_vectors').selectAll().execute()).toEqual([]);
  });

  test("a worker reads the latest load of each other worker on a model, and a stopped one's is dropped", async () => {
    const { db } = await (await place()).open();
    const load = { model: 'm', at: 2e12, running: 3, priority: null, served_at: 2e12, paused_until: 0 };
    for (const own of [{ worker: 'gone', at: 1 }, { worker: 'a' }, { worker: 'b', running: 9 }, { worker: 'b' }])
      await saveLoad(db, { ...load, ...own });
    expect(await loadsOfOthers(db, 'm', 'a')).toEqual([{ ...load, worker: 'b' }]);
  });

  test('a task goes whole with its sub-agents, unless it has logged something since', async () => {
    const { db, tasks, events, artifacts, ledger, decisions } = await (await place()).open();
    for (const root of ['old', 'woken', 'young']) {
      const task = { root, path: '', taskId: root, namespace: 'default', startedAt: root === 'young' ? 200 : 1 };
      await tasks.put({ ...task, key: root });
      await tasks.put({ ...task, key: `${root}/sub`, taskId: `${root}/sub` });
      await artifacts.put(root, 'value');
      await decisions.put({ key: root, root, path: '', role: 'planner', reply: '', inputTokens: 1, outputTokens: 1 });
      const call = { requestId: root, path: '', fingerprint: '', effect: 'read', state: 'done', version: 0 };
      await ledger.save(task, call, { at: 2, type: 'tool_call', message: '' });
      await db.insertInto('secrets').values({ root, placeholder: '', digest: '', value: '' }).execute();
      await db.insertInto('turns').values({ task: root, owner: '', session: '', at: 1, summary: '' }).execute();
    }
    const quiet = [];
    for await (const family of treesIdleSince(db, 100)) quiet.push([family.root, family.members.length]);
    expect(quiet).toEqual([
      ['old', 2],
      ['woken', 2],
    ]);

    await events.append({ root: 'woken', path: '', taskId: 'woken' }, [
      { key: 'k', at: 150, type: 'state', message: '' },
    ]);
    expect([await removeTree(db, 'old', 100), await removeTree(db, 'woken', 100)]).toEqual([true, false]);
    const tables = ['artifacts', 'calls', 'decisions', 'events', 'secrets', 'tasks'];
    for (const [table, column] of [...tables.map((name) => [name, 'root']), ['turns', 'task']]) {
      const rows = await db.selectFrom(table).select(`${column} as root`).distinct().orderBy('root').execute();
      expect(rows, table).toEqual([{ root: 'woken' }, { root: 'young' }]);
    }
  });
}
