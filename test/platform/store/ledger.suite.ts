import { expect, test } from 'vitest';
import { unsentCall } from '../../../src/platform/store/effects/ledger.js';
import { placeIn } from './support.js';

const taskNamed = (root, namespace = 'default') => ({ root, path: '', taskId: root, namespace });
const event = { type: 'tool_call', message: 'Called' };
const busy = { kind: 'busy' };
const sent = { state: 'sent' };
const call = (requestId, rest = {}) => ({
  ...unsentCall,
  requestId,
  path: '',
  fingerprint: 'f',
  effect: 'write',
  state: 'sent',
  deadline: Date.now() + 60_000,
  ...rest,
});

/** Claims a call for a task of its own. */
const claim = ({ ledger }, id, { limit = 1, name = 'printer', namespace, ...rest } = {}) =>
  ledger.claim(taskNamed(id, namespace), call(id, { resource: { name, limit }, ...rest }), event);
const change = ({ ledger }, entry, changed) => ledger.save(taskNamed(entry.requestId), { ...entry, ...changed }, event);

/** Runs on SQLite, unless `createDatabase` makes another database. */
export function testLedger(createDatabase = undefined) {
  const place = placeIn(createDatabase);

  test('of many tasks on two workers that claim a resource at once, only its limit get it', async () => {
    const { open } = await place();
    const workers = [await open(), await open()];
    for (const name of ['a', 'b', 'c']) {
      const ids = Array.from({ length: 16 }, (_, index) => name + index);
      const claims = await Promise.all(ids.map((id, index) => claim(workers[index % 2], id, { name, limit: 3 })));
      expect(claims.filter(({ state }) => state === 'sent')).toHaveLength(3);
      expect(claims.filter(({ kind }) => kind === 'busy')).toHaveLength(13);
    }
  });

  test('a call that finds no room leaves no trace, and other resources and namespaces have room', async () => {
    const store = await (await place()).open();
    await claim(store, 'first');
    expect(await claim(store, 'second', { effect: 'undo' })).toEqual(busy);
    expect([await store.ledger.get('second'), await store.events.read('second')]).toEqual([undefined, []]);
    expect(await claim(store, 'scan', { name: 'scanner' })).toMatchObject(sent);
    expect(await claim(store, 'elsewhere', { namespace: 'other' })).toMatchObject(sent);
  });

  test('the lowest limit holds, whether the running call states it or the new one', async () => {
    const store = await (await place()).open();
    const strict = await claim(store, 'strict', { limit: 1 });
    expect(await claim(store, 'lax', { limit: 5 })).toEqual(busy);
    await change(store, strict, { state: 'done' });
    expect(await claim(store, 'lax', { limit: 5 })).toMatchObject(sent);
    expect(await claim(store, 'strict again', { limit: 1 })).toEqual(busy);
    expect(await claim(store, 'lax too', { limit: 5 })).toMatchObject(sent);
  });

  test.each([
    ['has failed', { state: 'retrying' }, sent],
    ['is past its deadline', { deadline: 1 }, sent],
    ['is lost', { state: 'retrying', mayBeRunning: true }, busy],
    ['is lost and unknown', { state: 'unknown', mayBeRunning: true }, busy],
    ['is lost and past its deadline', { state: 'retrying', mayBeRunning: true, deadline: 1 }, sent],
    ['was taken for lost and has ended', { state: 'done', mayBeRunning: true }, sent],
  ])('a resource beside an attempt that %s', async (_, changed, expected) => {
    const store = await (await place()).open();
    await change(store, await claim(store, 'first'), changed);
    expect(await claim(store, 'second')).toMatchObject(expected);
  });

  test('a change that fails takes none of those with it that were saved at the same time', async () => {
    const { ledger, events } = await (await place()).open();
    const ids = ['a', 'b', 'broken', 'c'];
    const saved = await Promise.allSettled(
      ids.map((id) => ledger.save(taskNamed(id), call(id, id === 'broken' ? { item: 1n } : {}), event)),
    );
    expect(saved.map(({ value }) => value?.version)).toEqual([1, 1, undefined, 1]);
    expect(saved[2].status).toBe('rejected');
    expect(await Promise.all(ids.map(async (id) => (await events.read(id)).length))).toEqual([1, 1, 0, 1]);
  });
}
