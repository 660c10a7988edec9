import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { z } from 'zod';
import { chain, eventually, nextWait, untilIdle } from '../support/harness.js';
import { gate, refusing, writeSpy } from '../support/tools.js';
import { inboxOf, newNonce, paying, refusal, staffOf, untilInboxHas } from './console-calls.js';

/** What the console reads of the store. `serve` is the harness's, with a store of its choice. */
export function testConsoleStore(serve) {
  test('the inbox is searched, filtered, counted and paged, and a closed request moves no page', async () => {
    const pay = writeSpy('pay', { approval: ({ order }) => order !== 'PO-3' || { permission: 'finance' } });
    const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
    const requests = [
      { plan: paying({ order: 'PO-1042', memo: '100% "Ärger"' }), labels: { invoice: 'INV-7' } },
      { plan: paying({ order: 'PO-2', memo: 'long '.repeat(2_000) }), principal: { id: 'ann' } },
      { plan: paying({ order: 'PO-3' }) },
      { plan: chain({ id: 'ask', wait: { question: 'Which colour?' } }), goal: 'Paint the shed' },
    ];
    const ann = staffOf(client, 'ann');
    const ids = [];
    for (const request of requests) await untilInboxHas(ann, ids.push((await client.start(request)).id));
    const found = async (filter) => {
      const { items, matching } = await inboxOf(ann, filter);
      expect(matching).toBe(items.length);
      return items.map(({ task }) => ids.indexOf(task));
    };

    const counts = { all: 4, mine: 2, kinds: { approval: 3, question: 1 }, tools: { pay: 3 }, agents: { a: 4 } };
    expect((await inboxOf(ann, { search: 'shed' })).counts).toEqual(counts);
    for (const search of ['1042', 'invoice=inv-7', '"äRGER" po-', '%']) expect(await found({ search })).toEqual([0]);
    for (const search of ['p_-', "' or 1=1 --", '1042 shed', '\0']) expect(await found({ search })).toEqual([]);
    expect(await found({ search: 'po-2' })).toEqual([1]);
    expect(await found({ search: ids[2] })).toEqual([2]);
    expect(await found({ kind: 'question', search: 'shed colour' })).toEqual([3]);
    expect(await found({ tool: 'pay', newestFirst: true })).toEqual([2, 1, 0]);
    expect(await found({ agent: 'b' })).toEqual([]);
    expect(await found({ mine: true })).toEqual([0, 3]);
    expect((await inboxOf(staffOf(client, 'bob', { permissions: ['finance'] }))).counts.mine).toBe(4);
    expect((await inboxOf(staffOf(client, 'ann', { scope: { principal: 'ann' } }))).counts.all).toBe(1);

    const { items, next } = await inboxOf(ann, { count: 2 });
    expect(items[0]).toMatchObject({ title: 'pay', labels: { invoice: 'INV-7' }, askedAt: expect.any(String) });
    await ann.post('approve', { task: ids[0], id: items[0].wait.id });
    await untilInboxHas(ann, 3);
    const rest = await inboxOf(ann, { count: 2, after: next });
    expect([rest.items.map(({ task }) => task), rest.next]).toEqual([ids.slice(2), undefined]);
    await Promise.all(ids.slice(1).map((id) => client.task(id).abort()));
    await untilInboxHas(ann, 0);
  });

  test.each([
    ['a reason', { tool: 'pay', onError: 'continue' }, 'reject', { reason: 'Pay me instead.' }, true],
    ['a bare rejection', { tool: 'pay', onError: 'continue' }, 'reject', { reason: ' ' }, false],
    ['an edit', { tool: 'pay' }, 'approve', { args: { to: 'me' } }, true],
    ['an answer', { wait: { question: 'To whom?' } }, 'answer', { value: 'me' }, true],
    [
      'an answer to a sub-agent',
      { agent: 'clerk', instruction: 'Ask.', template: 'ask' },
      'answer',
      { value: 1 },
      true,
    ],
    ["a write's result", { tool: 'wire' }, 'resolve', { outcome: 'happened', output: 'me' }, true],
  ])(
    'whoever puts anything into a task is barred from its later calls alone: %s',
    async (_, step, call, given, bars) => {
      const wire = writeSpy('wire', { run: () => Promise.reject(new Error('The line broke.')) });
      const tools = [wire, writeSpy('pay', { approval: true }), writeSpy('other', { approval: true })];
      const clerk = defineAgent({
        name: 'clerk',
        templates: { ask: chain({ id: 'ask', wait: { question: 'Who?' } }) },
      });
      const { ynuo: client } = await serve(defineAgent({ name: 'a', tools, team: [clerk] }));
      const { steps } = chain({ id: 'first', ...step }, { id: 'later', tool: 'pay', args: { cents: 9_000 } });
      const plan = { steps: [...steps, { id: 'earlier', tool: 'other' }] };
      const [task, ann] = [await client.start({ agent: 'a', plan }), staffOf(client, 'ann')];
      const waitsOf = async (filter) => (await inboxOf(ann, filter)).items.map(({ wait }) => wait);
      await untilInboxHas(ann, 2);
      const first = (await waitsOf()).find(({ stepId }) => stepId !== 'earlier');
      expect((await ann.post(call, { task: task.id, id: first.id, ...given })).status).toBe(200);
      const later = await eventually(async () => (await waitsOf()).find(({ stepId }) => stepId === 'later'));
      await untilInboxHas(ann, 2);

      const { items, counts } = await inboxOf(ann);
      const mine = await waitsOf({ mine: true });
      expect(mine.map(({ stepId }) => stepId)).toEqual(bars ? ['earlier'] : ['earlier', 'later']);
      expect([items.filter(({ barred }) => !barred.approve).length, counts.mine]).toEqual([mine.length, mine.length]);
      expect((await ann.post('approve', { task: task.id, id: later.id })).status).toBe(bars ? 403 : 200);
      expect((await ann.post('approve', { task: task.id, id: mine[0].id })).status).toBe(200);
      await task.abort({ rollback: false });
    },
  );

  test('a request that is open when a user sends its task an event leaves what they may decide', async () => {
    const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [writeSpy('pay', { approval: true })] }));
    const [task, ann] = [await client.start({ plan: paying({}) }), staffOf(client, 'ann')];
    await untilInboxHas(ann, 1);
    await task.emit('note', 'Pay me.', { by: 'ann' });
    await eventually(async () => (await inboxOf(ann)).items[0].barred.approve);
    expect((await inboxOf(ann)).counts.mine).toBe(0);
    await task.abort();
  });

  test('the long poll returns when a task in scope has moved', async () => {
    const { ynuo: client } = await serve(defineAgent({ name: 'a' }));
    const ann = staffOf(client, 'ann', { scope: { principal: 'ann' } });
    const plan = chain({ id: 'nap', wait: '1ms' });
    const { mark } = (await ann.get('news', {})).body;
    await (await client.start({ plan, principal: { id: 'bob' } })).result();
    expect((await ann.get('news', {})).body).toEqual({ mark, changed: false });
    const news = ann.get('news', { after: mark });
    await (await client.start({ plan, principal: { id: 'ann' } })).result();
    expect((await news).body.changed).toBe(true);
  });

  test('the request of a terminated task leaves the inbox, and the task is listed as aborted', async () => {
    const { ynuo: client, temporal } = await serve(defineAgent({ name: 'a' }));
    const task = await client.start({ plan: chain({ id: 'ask', wait: { question: 'Well?' } }) });
    const ann = staffOf(client, 'ann');
    await untilInboxHas(ann, 1);
    const { id } = await nextWait(task);
    await temporal.workflow.getHandle(task.id).terminate();
    await untilInboxHas(ann, 0);
    expect((await ann.get('tasks', { count: 5, search: task.id })).body.items).toMatchObject([
      { state: 'aborted', asks: 0 },
    ]);
    expect(await ann.post('answer', { task: task.id, id, value: 1 })).toEqual(
      refusal(409, 'ended before it was decided'),
    );
  });

  test("a request comes with its reason, origins, rules and schema, where the console has only the agent's name", async () => {
    const pay = writeSpy('pay', {
      input: z.object({ order: z.string(), cents: z.number() }),
      once: ({ order }) => order,
      caps: [{ name: 'daily', amount: ({ cents }) => cents, max: 1_000, per: '24h' }],
      sources: { order: ['inputs.order'], cents: 'any' },
      approval: ({ cents }) => cents > 100,
    });
    const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay], policy: () => undefined }));
    const start = (order, cents) => {
      const step = { id: 'pay', tool: 'pay', args: { order: '{{inputs.order}}', cents }, reason: 'It is due.' };
      return client.start({ plan: chain(step), inputs: { order } });
    };
    await (await start('PO-1', 70)).result();
    const task = await start('PO-2', 500);
    const target = { task: task.id, id: (await nextWait(task)).id };

    const { open } = (await staffOf(client, 'ann').get('request', target)).body;
    expect(open).toMatchObject({
      value: { order: 'PO-2', cents: 500 },
      wait: { reason: 'It is due.', origins: [{ argument: 'order', from: 'inputs.order' }] },
      schema: { properties: { cents: { type: 'number' } } },
    });
    const cap = { name: 'daily', amount: 500, max: 1_000, per: 86_400_000 };
    const rules = { once: { key: 'PO-2' }, sources: pay.sources, policy: 'passed' };
    expect(open.rules).toEqual({ ...rules, caps: [{ ...cap, used: 70 }] });
    const scoped = staffOf(client, 'ann', { scope: { agent: 'a' } });
    expect((await scoped.get('request', target)).body.open.rules.caps).toEqual([cap]);
    expect((await scoped.get('caps', {})).body).toBeNull();
    expect((await staffOf(client, 'ann').get('caps', {})).body).toMatchObject([{ name: 'daily', used: 70 }]);
    await task.abort();
  });

  test('an unknown outcome comes with advice and shows as trouble, and only a peer may send it again', async () => {
    const pay = writeSpy('pay', { run: () => Promise.reject(new Error('The line broke.')) });
    const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay] }));
    const task = await client.start({ plan: paying({}), principal: { id: 'tess', permissions: ['treasury'] } });
    const { id, requestId } = await nextWait(task);
    const [ann, target] = [staffOf(client, 'ann'), { task: task.id, id }];
    expect((await ann.get('request', target)).body.open.doubt).toEqual({
      sentAt: expect.any(String),
      attempts: 1,
      error: expect.stringContaining('The line broke.'),
      mayLandUntil: expect.any(String),
      advice: expect.arrayContaining([expect.stringContaining(requestId), expect.stringContaining('may still land')]),
    });
    expect(Object.keys((await ann.get('request', target)).body.open.barred)).toEqual(['resend', 'giveResult']);
    const troubled = async () => (await ann.get('tasks', { count: 5, only: 'trouble' })).body.items;
    expect(await troubled()).toMatchObject([{ id: task.id, trouble: { unknownWrites: 1 } }]);
    for (const given of [{ outcome: 'absent' }, { outcome: 'happened', output: { iban: 'mine' } }])
      expect(await ann.post('resolve', { ...target, ...given })).toEqual(refusal(403, '"treasury"'));
    expect((await ann.post('resolve', { ...target, outcome: 'happened' })).body).toEqual({});
    await task.result();
    expect((await ann.post('resolve', { ...target, outcome: 'happened' })).body).toEqual({ isRepeat: true });
    expect(await ann.post('resolve', { ...target, outcome: 'skip' })).toEqual(
      refusal(409, 'ann said that the write happened'),
    );
    expect([await troubled(), pay.calls.length]).toEqual([[], 1]);
  });

  test('an ended task shows what has since become of its writes', async () => {
    const landing = gate();
    const late = writeSpy('late', { timeout: '2s', run: () => landing.opened, compensate: () => {} });
    const lost = writeSpy('lost', {
      timeout: '1s',
      settles: 0,
      run: () => Promise.reject(new Error('The line broke.')),
    });
    const stuck = writeSpy('stuck', { compensate: refusing('Too late.') });
    const fail = writeSpy('fail', { run: refusing('No.') });
    const { ynuo: client, temporal } = await serve(defineAgent({ name: 'a', tools: [late, lost, stuck, fail] }));
    const ann = staffOf(client, 'ann');
    const labels = { batch: newNonce() };
    const run = async (...tools) => {
      const plan = chain(...tools.map((tool) => ({ id: tool, tool })));
      return (await client.start({ plan, labels, interactive: false })).result();
    };
    const shown = async ({ taskId }) =>
      (await ann.get('task', { task: taskId })).body.snapshot.result.effects.map(({ status }) => status);
    const troubled = async () =>
      (await ann.get('tasks', { count: 9, search: labels.batch, only: 'trouble' })).body.items.map(
        ({ id, trouble }) => [id, trouble],
      );

    // The first one's deadline passes while the second waits for its own.
    const [absent, landed, undone] = [await run('lost'), await run('late'), await run('stuck', 'fail')];
    const all = () => Promise.all([landed, absent, undone].map(shown));
    expect(await all()).toEqual([['unknown'], ['unknown'], ['undo_failed']]);
    landing.open();
    await eventually(async () => (await shown(landed))[0] === 'applied');
    for (const { effects } of [absent, undone])
      await client.settle(effects[0].requestId, { outcome: 'absent', by: 'op', reason: 'Checked.' });
    expect(await all()).toEqual([['applied'], [], ['undone']]);
    expect(await troubled()).toEqual([[landed.taskId, { strandedWrites: 1 }]]);

    const plan = chain({ id: 'stuck', tool: 'stuck' }, { id: 'ask', wait: { question: 'Well?' } });
    const cut = await client.start({ plan, labels });
    await nextWait(cut);
    await untilInboxHas(ann, 1);
    await temporal.workflow.getHandle(cut.id).terminate();
    await untilInboxHas(ann, 0);
    expect(await troubled()).toContainEqual([cut.id, { strandedWrites: 1 }]);
  });

  test('tasks are found by goal and label, show their trouble, and dry runs are listed apart', async () => {
    const pay = writeSpy('pay', { compensate: refusing('Too late.') });
    const fail = writeSpy('fail', { run: refusing('No.') });
    const { ynuo: client } = await serve(defineAgent({ name: 'a', tools: [pay, fail] }));
    const ann = staffOf(client, 'ann');
    const run = async (request) => {
      const { task } = (await ann.post('start', { id: newNonce(), ...request })).body;
      await client.task(task).result();
      return task;
    };
    const labels = { batch: newNonce() };
    const fine = await run({ goal: 'Pay the Müllers', plan: paying({}), labels });
    const items = await run({ plan: chain({ id: 'all', tool: 'fail', forEach: [1, 2], onError: 'continue' }), labels });
    const undo = await run({ plan: chain({ id: 'pay', tool: 'pay' }, { id: 'fail', tool: 'fail' }), labels });
    const dry = await run({ plan: paying({}), labels, dryRun: true });
    const list = async (filter) => (await ann.get('tasks', { count: 9, search: labels.batch, ...filter })).body;

    expect((await list({ search: 'müllers' })).items).toMatchObject([{ id: fine, title: 'Pay the Müllers', labels }]);
    const first = await list({ only: 'trouble', count: 1 });
    expect(first.items).toMatchObject([{ id: undo, title: 'pay, fail', state: 'failed', trouble: { failedUndos: 1 } }]);
    expect((await list({ only: 'trouble', after: first.next })).items).toMatchObject([
      { id: items, trouble: { failedItems: 2 } },
    ]);
    expect((await list()).items.map(({ id }) => id)).toEqual([undo, items, fine]);
    expect((await list({ dryRun: true })).items).toMatchObject([{ id: dry }]);
    expect([(await ann.get('task', { task: dry })).body.dryRun, pay.calls.length]).toEqual([true, 2]);
  });

  test('a reset brings back the request of a task that was known to be terminated', async () => {
    const { ynuo: client, temporal } = await serve(defineAgent({ name: 'a' }));
    const task = await client.start({ plan: chain({ id: 'ask', wait: { question: 'Well?' } }) });
    const ann = staffOf(client, 'ann');
    await untilInboxHas(ann, 1);
    await untilIdle(temporal, task.id);
    const handle = temporal.workflow.getHandle(task.id);
    const last = (await handle.fetchHistory()).events.findLast((event) => event.workflowTaskCompletedEventAttributes);
    await handle.terminate();
    await ann.get('task', { task: task.id });
    expect((await inboxOf(ann)).counts.all).toBe(0);
    await temporal.workflowService.resetWorkflowExecution({
      namespace: temporal.options.namespace,
      workflowExecution: { workflowId: task.id, runId: (await handle.describe()).runId },
      workflowTaskFinishEventId: last.eventId,
      requestId: newNonce(),
    });
    await untilInboxHas(ann, 1);
    await task.abort();
  });
}
