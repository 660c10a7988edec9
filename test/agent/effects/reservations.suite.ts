// `once` and caps, as each kind of store must keep them.
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { treesIdleSince } from '../../../dist/platform/store/removal/pruning.js';
import { openStore } from '../../../dist/platform/store/store.js';
import { chain, connect, eventually, nextWait } from '../../support/harness.js';
import { refusing, writeSpy } from '../../support/tools.js';

const ann = { id: 'ann' };
const once = ({ order }) => order;
const daily = (max, per = undefined) => [{ name: 'daily', amount: ({ cents }) => cents, max, per }];
const paying = (args, ...later) => chain({ id: 'pay', tool: 'pay', args }, ...later);
const codes = (results) => results.map(({ status, reason }) => reason?.code ?? status).sort();

export function reservationTests(createDatabase = () => undefined) {
  async function shop(options, ...others) {
    const databaseUrl = await createDatabase();
    const setting = await connect();
    const { temporal, taskQueue, home, startWorker } = setting;
    const undone = [];
    const pay = writeSpy('pay', {
      run: () => ({ receipt: randomUUID() }),
      compensate: ({ order }) => void undone.push(order),
      ...options,
    });
    const tools = [pay, writeSpy('fail', { run: refusing('No.') }), ...others];
    const serve = () => startWorker(defineAgent({ name: 'a', tools }), { databaseUrl });
    const worker = await serve();
    const ynuo = await createClient({ client: temporal, taskQueue, home, databaseUrl });
    onTestFinished(() => ynuo.close());
    const start = (plan, request) => ynuo.start({ plan, principal: ann, ...request });
    const run = async (...given) => (await start(...given)).result();
    async function prunable() {
      const store = await openStore(home, databaseUrl);
      const ids = [];
      for await (const { taskId } of treesIdleSince(store.db, Date.now() + 60_000)) ids.push(taskId);
      await store.close();
      return ids;
    }
    return { prunable, ynuo, worker, serve, pay, undone, start, run };
  }

  test('tasks that race for one key make one write, and only its principal gets the result', async () => {
    const { run, pay } = await shop({ once });
    const results = await Promise.all(Array.from({ length: 8 }, () => run(paying({ order: 7, cents: 5 }))));
    expect(pay.calls).toHaveLength(1);
    expect(new Set(results.map(({ output }) => JSON.stringify(output))).size).toBe(1);
    for (const { status, effects } of results)
      expect([status, effects]).toMatchObject(['done', [{ requestId: pay.calls[0].requestId, status: 'applied' }]]);

    const stranger = await run(paying({ order: 7, cents: 5 }), { principal: { id: 'bob' } });
    const other = await run(paying({ order: '7', cents: 6 }));
    expect(codes([stranger, other])).toEqual(['already_done', 'already_done']);
    expect(JSON.stringify(stranger)).not.toMatch(/ann|receipt/);
    expect(pay.calls).toHaveLength(1);
  });

  test('a second step with the key gets the result, and the task undoes the one write', async () => {
    const { start, pay, undone } = await shop({ once });
    const again = { id: 'again', tool: 'pay', args: { order: 1 } };
    const task = await start(paying({ order: 1 }, again, { id: 'ask', wait: { question: 'Go on?' } }));
    await nextWait(task);
    expect((await task.status()).steps.map(({ status }) => status)).toEqual(['completed', 'completed', 'waiting']);
    await task.abort();
    expect([(await task.result()).effects.length, pay.calls.length, undone]).toEqual([1, 1, [1]]);
  });

  test('an undo frees key and amount, but a write whose result was taken stays', async () => {
    const { run, start, pay, undone } = await shop({ once, caps: daily(5) });
    const args = { order: 1, cents: 5 };
    await run(paying(args, { id: 'fail', tool: 'fail' }));
    expect(undone).toEqual([1]);
    const first = await start(paying(args, { id: 'ask', wait: { question: 'Go on?' } }));
    await nextWait(first);
    const second = await run(paying(args, { id: 'fail', tool: 'fail' }));
    await first.abort();
    const { requestId } = pay.calls[1];
    expect((await first.result()).effects).toMatchObject([
      { requestId, status: 'applied', message: expect.stringContaining('taken its result') },
    ]);
    expect(second.effects).toMatchObject([{ requestId, status: 'applied' }]);
    expect([pay.calls.length, undone]).toEqual([2, [1]]);
  });

  test('a cap holds in a race, in exact decimals, for each `by`', async () => {
    const caps = [{ ...daily(0.3)[0], by: (_, { context }) => context.company }];
    const { run, pay, ynuo } = await shop({ caps });
    const at = (company) => run(paying({ cents: 0.1 }), { context: { company } });
    const results = await Promise.all([...Array(7).fill('acme'), 'other'].map(at));
    expect(codes(results)).toEqual([...Array(4).fill('cap_exceeded'), ...Array(4).fill('done')]);
    expect(pay.calls.filter(({ context }) => context.company === 'acme')).toHaveLength(3);
    expect((await ynuo.reservations({ cap: 'daily' })).caps).toHaveLength(2);
    const { caps: use, writes } = await ynuo.reservations({ cap: 'daily', by: 'acme' });
    expect([use, writes.length]).toEqual([[{ name: 'daily', by: 'acme', used: 0.3, max: 0.3 }], 3]);
  });

  test('an amount leaves the cap after its period, and a refused write never counts', async () => {
    const send = ({ order }) => (order === 'declined' ? refusing('Declined.')() : null);
    const { run, ynuo } = await shop({ caps: daily(5, '1s'), run: send });
    const used = async () => (await ynuo.reservations()).caps[0].used;
    expect((await run(paying({ order: 'declined', cents: 5 }))).reason.code).toBe('tool_failed');
    expect((await ynuo.reservations({ cap: 'daily' })).writes).toEqual([]);
    expect((await run(paying({ cents: 5 }))).status).toBe('done');
    await eventually(async () => (await used()) === 0);
    expect((await run(paying({ cents: 5 }))).status).toBe('done');
  });

  test('a second call waits while the first is in doubt, until an operator settles it', async () => {
    const send = (_, { taskId }) => (taskId.startsWith('first') ? Promise.reject(new Error('Lost.')) : null);
    const { run, start, ynuo, pay } = await shop({ once, caps: daily(9), run: send, timeout: '500ms', settles: 0 });
    const first = await start(paying({ order: 1, cents: 5 }), { id: `first-${randomUUID()}` });
    const { requestId } = await nextWait(first);
    await expect(ynuo.settle(requestId, { outcome: 'absent' })).rejects.toThrow('is still open');
    await first.abort();
    expect((await first.result()).effects).toMatchObject([{ status: 'unknown' }]);
    expect((await run(paying({ order: 2, cents: 5 }))).reason.code).toBe('cap_exceeded');

    const second = await start(paying({ order: 1, cents: 5 }));
    await eventually(async () => (await second.status()).warning?.code === 'key_in_doubt');
    const holder = { requestId, status: 'unknown', taskId: first.id, key: '1' };
    expect((await ynuo.reservations({ tool: 'pay', key: 1 })).writes).toMatchObject([holder]);
    await expect(ynuo.free({ tool: 'pay', key: 1 })).rejects.toThrow('settle it first');
    await eventually(() => Date.now() > pay.calls[0].deadline);
    await ynuo.settle(requestId, { outcome: 'absent', by: 'ops' });
    expect((await second.result()).status).toBe('done');
    expect(pay.calls).toHaveLength(2);
  });

  test('a write that its service may still book is not taken for absent', async () => {
    const { run, ynuo, pay } = await shop({ once, run: () => Promise.reject(new Error('Lost.')), timeout: '500ms' });
    const [{ requestId }] = (await run(paying({ order: 1 }), { interactive: false })).effects;
    const { deadline } = pay.calls[0];
    await eventually(() => Date.now() > deadline);
    await expect(ynuo.settle(requestId, { outcome: 'absent' })).rejects.toThrow(
      new Date(deadline + 300_000).toISOString(),
    );
  });

  test('a write whose undo failed keeps its key and amount, until an operator says that it is gone', async () => {
    const { run, ynuo, pay } = await shop({ once, caps: daily(5), compensate: refusing('Too late.') });
    const [effect] = (await run(paying({ order: 1, cents: 5 }, { id: 'fail', tool: 'fail' }))).effects;
    expect(effect.status).toBe('undo_failed');
    expect((await run(paying({ order: 1, cents: 4 }))).reason.code).toBe('already_done');
    await ynuo.settle(effect.requestId, { outcome: 'absent' });
    await expect(ynuo.settle(effect.requestId, { outcome: 'absent' })).rejects.toThrow('nothing to settle');
    expect([(await run(paying({ order: 1, cents: 4 }))).status, pay.calls.length]).toEqual(['done', 2]);
  });

  test('a job that may still run is not taken for absent, and its task is not pruned', async () => {
    const { start, ynuo, pay, prunable } = await shop({
      once,
      timeout: 200,
      run: (_, { waitFor }) => waitFor('paid', { timeout: '1h' }),
    });
    const task = await start(paying({ order: 1 }));
    await eventually(async () => (await task.status()).steps[0]?.waitsFor && Date.now() > pay.calls[0].deadline);
    await task.abort();
    const [{ requestId }] = (await task.result()).effects;
    await expect(ynuo.settle(requestId, { outcome: 'absent' })).rejects.toThrow('may still be running');
    expect(await prunable()).toEqual([]);
    await ynuo.settle(requestId, { outcome: 'happened' });
    expect(await prunable()).toEqual([task.id]);
  });

  test('a freed key lets the write be made again, and its amount still counts', async () => {
    const { run, ynuo, pay } = await shop({ once, caps: daily(10) });
    await run(paying({ order: 1, cents: 5 }));
    await ynuo.free({ tool: 'pay', key: [1], by: 'ops' });
    await expect(ynuo.free({ tool: 'pay', key: 1 })).rejects.toMatchObject({ code: 'unknown_key' });
    await run(paying({ order: 1, cents: 5 }));
    expect(pay.calls).toHaveLength(2);
    expect((await run(paying({ order: 2, cents: 1 }))).reason.code).toBe('cap_exceeded');
  });

  test('key and amount outlive the erasure of their task', async () => {
    const { run, ynuo, pay } = await shop({ once, caps: daily(5) });
    const principal = { id: `gone-${randomUUID()}` };
    await run(paying({ order: 1, cents: 5 }), { principal });
    await ynuo.erase({ principal: principal.id });
    const again = [
      { order: 1, cents: 5 },
      { order: 2, cents: 1 },
    ].map((args) => run(paying(args), { principal }));
    expect(codes(await Promise.all(again))).toEqual(['already_done', 'cap_exceeded']);
    expect(pay.calls).toHaveLength(1);
  });

  test('a halt needs no worker, holds writes and undos but no read, and fails no task', async () => {
    const look = writeSpy('look', { effect: 'read' });
    const { start, ynuo, pay, undone, worker, serve } = await shop({}, look);
    const paid = await start(paying({ order: 1 }, { id: 'ask', wait: { question: 'Go on?' } }));
    await nextWait(paid);
    const halt = await ynuo.halt({ agent: 'a', reason: 'Bank incident', by: 'ops' });
    await paid.abort();
    const plan = chain({ id: 'look', tool: 'look' }, { id: 'pay', tool: 'pay', args: { order: 2 } });
    const waiting = await start(plan, { interactive: false });
    for (const task of [paid, waiting])
      await eventually(async () => (await task.status()).warning?.message.includes('Bank incident'));
    expect((await waiting.status()).steps[1]).toMatchObject({ status: 'waiting', waitsFor: 'a halt to be lifted' });
    expect([look.calls.length, pay.calls.length, undone]).toEqual([1, 1, []]);

    await worker.shutdown();
    expect(await ynuo.halts()).toEqual([halt]);
    await ynuo.lift(halt.id);
    await ynuo.halt({ principal: 'bob', reason: 'Another' });
    await serve();
    expect(codes([await paid.result(), await waiting.result()])).toEqual(['aborted', 'done']);
    expect([pay.calls.length, undone]).toEqual([2, [1]]);
  });
}
