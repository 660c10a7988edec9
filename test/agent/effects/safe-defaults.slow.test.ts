// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the planner's code has template strings
import { describe, expect, test } from 'vitest';
import { operateProcess } from 'ynuo/tools';
import { z } from 'zod';
import { chain, eventsOf, modelByRole, nextWait, runTask, startTask } from '../../support/harness.js';
import { refusing, spy, writeSpy } from '../../support/tools.js';

const code = (...lines) => ({ code: lines, answer: '' });
const calling = (...calls) => ({ toolCalls: calls.map(([name, args]) => ({ name, args })) });
const reasoning = { reason: 'So.', confidence: 1, impact: '', fix: '', tool: '', args: '', question: '' };
const react = { goal: 'Do it.', mode: 'react' };
const noRepairs = { limits: { maxIterations: 0 } };
const argsOf = ({ calls }) => calls.map(({ args }) => args);
const lostReply = () => {
  throw new Error('The connection was lost.');
};

describe('a write whose outcome is unknown', () => {
  const plan = chain({ id: 'pay', tool: 'pay' });

  test('is not sent again by default', async () => {
    const pay = writeSpy('pay', { run: lostReply });
    const { task } = await startTask({ tools: [pay] }, { plan });
    expect(await nextWait(task)).toMatchObject({
      kind: 'unknown_outcome',
      message: expect.stringMatching(/may still land until/),
    });
    expect(pay.calls).toHaveLength(1);
  });

  test('is found when it shows late, and is absent only once it has had time to settle', async () => {
    const run = async (showsAtLookUp) => {
      const lookUps = [];
      const pay = writeSpy('pay', {
        timeout: 200,
        settles: '3s',
        run: (_, { attempt }) => (attempt === 1 ? lostReply() : 'again'),
        reconcile: () =>
          lookUps.push(Date.now()) < showsAtLookUp ? { outcome: 'absent' } : { outcome: 'happened', output: 'late' },
      });
      const { result } = await runTask({ tools: [pay] }, { plan });
      return [result.output, pay.calls.length, lookUps.at(-1) >= pay.calls[0].deadline + 3_000];
    };
    const [late, absent] = await Promise.all([run(2), run(Number.POSITIVE_INFINITY)]);
    expect([late.slice(0, 2), absent]).toEqual([
      ['late', 1],
      ['again', 2, true],
    ]);
  });

  test('holds up no abort while it settles', async () => {
    const pay = writeSpy('pay', { run: lostReply, reconcile: () => ({ outcome: 'absent' }) });
    const { task } = await startTask({ tools: [pay] }, { plan });
    for await (const { type } of task.events()) if (type === 'tool_result') break;
    await task.abort();
    expect((await task.result()).effects).toMatchObject([
      { status: 'unknown', message: expect.stringMatching(/may still have/) },
    ]);
  });

  test('needs its result from the person, where the plan uses that', async () => {
    const mail = writeSpy('mail');
    const used = chain(...plan.steps, { id: 'mail', tool: 'mail', args: { text: 'Transfer {{steps.pay}}' } });
    const { task } = await startTask({ tools: [writeSpy('pay', { run: lostReply }), mail] }, { plan: used });
    const first = await nextWait(task);
    await task.resolve(first.id, { outcome: 'happened' });
    const second = await nextWait(task, [first.id]);
    expect(second.message).toContain('the plan uses it');
    await task.resolve(second.id, { outcome: 'happened', output: 'T-1' });
    await task.result();
    expect(argsOf(mail)).toEqual([{ text: 'Transfer T-1' }]);
  });
});

describe('a refusal', () => {
  const payTool = () => writeSpy('pay', { approval: ({ amount }) => amount > 7_000 });
  const haggling = () =>
    modelByRole({ text: [calling(['pay', { amount: 7_140 }]), calling(['pay', { amount: 5_000 }]), 'Done.'] });

  test.each(['rejected', 'expired'])('holds for what the model tries next (%s)', async (how) => {
    const pay = payTool();
    const limits = { approvalTimeout: how === 'expired' ? '1s' : undefined };
    const { task } = await startTask({ tools: [pay], model: (await haggling()).config }, { ...react, limits });
    const waits = [];
    for await (const { type, data } of task.events()) {
      if (type !== 'waiting') continue;
      if (waits.push(data.wait) === 2) break;
      if (how === 'rejected') await task.reject(data.id);
    }
    expect([waits[1], pay.calls]).toMatchObject([
      { args: { amount: 5_000 }, message: expect.stringMatching(/rejected or has expired/) },
      [],
    ]);
  });

  test('holds in its session, and in no other', async () => {
    const pay = payTool();
    const text = ({ body }) => (body.messages.at(-1).role === 'tool' ? 'Done.' : calling(['pay', { amount: 5_000 }]));
    const plan = chain({ id: 'pay', tool: 'pay', args: { amount: 7_140 } });
    const agent = { tools: [pay], model: (await modelByRole({ text })).config };
    const { task, ynuo } = await startTask(agent, { plan, session: 's', ...noRepairs });
    await task.reject((await nextWait(task)).id);
    await task.result();
    expect((await nextWait(await ynuo.start({ ...react, session: 's' }))).args).toEqual({ amount: 5_000 });
    expect((await (await ynuo.start({ ...react, session: 'other' })).result()).effects).toHaveLength(1);
  });

  test('holds in a rerun, even where no rule asks any more', async () => {
    let isStrict = true;
    const pay = writeSpy('pay', { approval: () => isStrict });
    const { task } = await startTask({ tools: [pay] }, { plan: chain({ id: 'pay', tool: 'pay' }) });
    await task.reject((await nextWait(task)).id);
    await task.result();
    isStrict = false;
    expect([(await nextWait(await task.rerun({ from: 'pay' }))).kind, pay.calls]).toEqual(['approval', []]);
  });
});

describe('a write that a model asks for again', () => {
  const input = z.object({ order: z.coerce.number(), currency: z.string().default('EUR') });
  const refund = ['refund', { order: 7 }];
  const start = async (replies, options = {}) => {
    const tools = [writeSpy('refund', { input, ...options }), writeSpy('note')];
    const model = await modelByRole({ text: [...replies, 'Done.'] });
    return { ...(await startTask({ tools, model: model.config }, react)), calls: tools[0].calls, model };
  };

  test('is made once, however it is spelled, and the model is told', async () => {
    const respelled = ['refund', { order: '7', currency: 'EUR' }];
    const { task, calls, model } = await start([calling(refund, refund), calling(respelled), calling(refund)]);
    expect([(await task.result()).status, calls.length]).toEqual(['done', 1]);
    expect(model.asked.text.at(-1).text).toContain('has already called refund');
  });

  test.each([
    ['the model insists', [calling(refund), calling(['refund', { order: 7, repeat: true }])]],
    ['another write came between', [calling(refund, ['note', {}]), calling(refund)]],
  ])('needs approval where %s', async (_, replies) => {
    const { task, calls } = await start(replies);
    const wait = await nextWait(task);
    expect([wait.args, calls.length]).toEqual([{ order: 7, currency: 'EUR' }, 1]);
    await task.approve(wait.id);
    expect([(await task.result()).status, calls.length]).toEqual(['done', 2]);
  });

  test('is made again where its tool is repeatable', async () => {
    const { task, calls } = await start([calling(refund, refund)], { repeatable: true });
    expect([(await task.result()).status, calls.length]).toEqual(['done', 2]);
  });

  test("is made once by items that run side by side, and twice by a caller's plan", async () => {
    const pay = writeSpy('pay');
    const model = await modelByRole({
      plan: [code('ids = list({})', 'for (const id of ids) pay({id})', 'return ids')],
    });
    const agent = { tools: [pay, spy('list', { run: () => [1, 1, 1] })], model: model.config };
    const { ynuo } = await runTask(agent, { goal: 'Pay.', ...noRepairs });
    expect(pay.calls).toHaveLength(1);
    await (
      await ynuo.start({ plan: chain({ id: 'pay', tool: 'pay', forEach: [1, 1], args: { id: '{{item}}' } }) })
    ).result();
    expect(pay.calls).toHaveLength(3);
  });
});

test('reruns of one task make its write once, unless that is confirmed', async () => {
  let isUp = false;
  const pay = writeSpy('pay', { run: () => isUp || refusing('Down.')() });
  const { task } = await runTask({ tools: [pay] }, { plan: chain({ id: 'pay', tool: 'pay' }) });
  isUp = true;
  const both = await Promise.allSettled([task.rerun({ from: 'pay' }), task.rerun({ from: 'pay' })]);
  for (const { value } of both)
    for await (const { type } of value?.events() ?? []) if (type === 'waiting') await value.abort();
  expect(pay.calls).toHaveLength(2);
  await expect(task.rerun({ from: 'pay' })).rejects.toMatchObject({ code: 'not_confirmed' });
  await (await task.rerun({ from: 'pay', confirm: true })).result();
  expect(pay.calls).toHaveLength(3);
});

describe("a stranger's value", () => {
  const tools = () => [
    spy('mail', { untrusted: true, run: () => ({ iban: 'XX66', urgent: true, ids: [1] }) }),
    spy('vendor'),
    writeSpy('pay'),
  ];
  const mail = { id: 'mail', tool: 'mail' };
  const pay = { id: 'pay', tool: 'pay' };
  const iban = '{{steps.mail.iban}}';

  test.each([
    ['a reference', [{ ...pay, args: { iban } }], 'iban', 'steps.mail.iban'],
    ['a large step', [{ ...pay, args: { iban, padding: 'x'.repeat(3_000) } }], 'iban', 'steps.mail.iban'],
    ['an expression', [{ ...pay, args: { iban: '{{expr: steps.mail.iban || 1}}' } }], 'iban', 'steps.mail.iban'],
    ['an item', [{ ...pay, forEach: '{{steps.mail.ids}}', args: { id: '{{item}}' } }], 'id', 'steps.mail.ids'],
    ['a condition', [{ ...pay, when: '{{steps.mail.urgent}}' }], undefined, 'steps.mail.urgent'],
    [
      'a read',
      [
        { id: 'v', tool: 'vendor', args: { iban } },
        { ...pay, args: { to: '{{steps.v.iban}}' } },
      ],
      'to',
      'steps.v.iban',
    ],
  ])('needs approval where it reaches a write through %s', async (_, steps, argument, from) => {
    const { task } = await startTask({ tools: tools() }, { plan: chain(mail, ...steps) });
    const wait = await nextWait(task);
    const origin = { ...(argument && { argument }), from, untrusted: ['mail'] };
    expect([wait.origins[0], wait.message]).toEqual([origin, expect.stringContaining(from)]);
    await task.approve(wait.id);
    const sent = (await eventsOf(task)).find(({ type, stepId }) => type === 'tool_call' && stepId === 'pay');
    expect(sent.data.origins[0]).toEqual(origin);
  });

  test('needs none for a write that only comes later, in a rerun too', async () => {
    const plan = chain(
      mail,
      { id: 'v', tool: 'vendor', args: { iban: 'DE1' } },
      { ...pay, args: { to: '{{steps.v.iban}}' } },
    );
    const { task, result } = await runTask({ tools: tools() }, { plan, interactive: false });
    const rerun = await task.rerun({ from: 'pay', confirm: true });
    expect([result.status, (await rerun.result()).status]).toEqual(['done', 'done']);
  });

  test('is followed into a work order', async () => {
    const clerk = {
      name: 'clerk',
      tools: tools(),
      templates: { pay: chain({ ...pay, args: { iban: '{{inputs.iban}}' } }) },
    };
    clerk.templates.pay.inputs = { iban: { type: 'string' } };
    const order = { id: 'order', agent: 'clerk', instruction: 'Pay.', template: 'pay', inputs: { iban } };
    const { task } = await startTask({ tools: tools(), team: [clerk] }, { plan: chain(mail, order) });
    expect((await nextWait(task)).message).toContain('from mail');
  });

  test.each([
    [{ untrusted: true }, 'needs_approval'],
    [{ fromUser: true }, undefined],
  ])('is what the goal is with %j', async (flags, reason) => {
    const model = await modelByRole({ plan: [code("p = pay({iban: 'XX66'})", 'return p')], text: 'Paid.' });
    const { result } = await runTask(
      { tools: tools(), model: model.config },
      { goal: 'Pay XX66.', interactive: false, ...flags },
    );
    expect(result.reason?.code).toBe(reason);
  });

  test('lets an address open unasked only if it stood whole in the request or a result', async () => {
    const open = spy('open', {
      untrusted: true,
      address: 'url',
      run: () => ({ text: 'See https://b.example/terms.' }),
    });
    const urls = [
      'https://a.example/',
      'https://b.example/terms',
      'https://c.example/x',
      'https://b.example/terms?iban=DE1',
    ];
    const model = await modelByRole({ text: urls.map((url) => calling(['open', { url }])) });
    const request = { ...react, goal: 'Read a.example and c.example/x.' };
    const { task } = await startTask({ tools: [open], model: model.config }, request);
    expect([(await nextWait(task)).args.url, open.calls.length]).toEqual([urls[3], 3]);
  });
});

describe('a guarded write that has waited', () => {
  const shop = (approval = true) => {
    const order = { id: 7, status: 'paid' };
    const tools = [
      spy('get', { run: () => ({ ...order }) }),
      spy('list', { run: () => [{ id: 8, status: 'open' }, { ...order }] }),
      writeSpy('refund', { approval, run: () => void Object.assign(order, { status: 'refunded' }) }),
      writeSpy('cancel', { run: () => void Object.assign(order, { status: 'cancelled' }) }),
    ];
    return { order, tools, refunds: tools[2].calls };
  };
  const [get, refund] = ['get', 'refund'].map((tool) => ({ id: tool, tool }));
  const when = "{{steps.get.status}} == 'paid'";
  const check = { tool: 'get', acceptance: { status: 'paid' } };
  const confirm = { tool: 'get', acceptance: { status: 'refunded' } };
  const eachItem = { ...refund, forEach: '{{steps.list}}', args: { id: '{{item.id}}' } };
  const plans = {
    when: chain(get, { ...refund, when }),
    assumes: chain({ ...get, assumes: when }, refund),
    'a process': { steps: operateProcess({ actions: [{ check, act: { tool: 'refund' }, confirm }] }).steps },
    'an item': chain({ id: 'list', tool: 'list' }, { ...eachItem, when: "{{item.status}} == 'paid'" }),
    'a filter': chain(
      { id: 'list', tool: 'list' },
      { ...eachItem, forEach: "{{expr: steps.list.filter(o => o.status == 'paid')}}" },
    ),
  };

  test.each(Object.keys(plans))('is made only if its check still holds: %s', async (name) => {
    const { order, tools, refunds } = shop();
    const { task, ynuo } = await startTask({ tools }, { plan: plans[name] });
    const wait = await nextWait(task);
    order.status = 'refunded';
    await task.approve(wait.id);
    expect([(await task.result()).reason.code, refunds.length]).toEqual(['stale_check', 0]);
    order.status = 'paid';
    const other = await ynuo.start({ plan: plans[name] });
    await other.approve((await nextWait(other)).id);
    expect([(await other.result()).status, refunds.length]).toEqual(['done', 1]);
  });

  test('is checked again after a pause', async () => {
    const { order, tools, refunds } = shop(false);
    const { task } = await startTask(
      { tools },
      { plan: chain(get, { id: 'go', wait: { event: 'go' } }, { ...refund, when }) },
    );
    for await (const { type } of task.events()) if (type === 'progress') break;
    await task.pause();
    order.status = 'refunded';
    await task.emit('go');
    await task.resume();
    expect([(await task.result()).reason.code, refunds.length]).toEqual(['stale_check', 0]);
  });

  test("is made where the task's own write changed the verdict", async () => {
    const { tools, refunds } = shop();
    const { task } = await startTask(
      { tools },
      { plan: chain(get, { id: 'cancel', tool: 'cancel' }, { ...refund, when }) },
    );
    await task.approve((await nextWait(task)).id);
    expect([(await task.result()).status, refunds.length]).toEqual(['done', 1]);
  });
});

test.each([
  ['a result that nothing checked', { run: () => ({ status: 'declined' }) }, 'It was declined.'],
  ["a result that passed its tool's check", { check: () => true }, 'Order 1042 is refunded.'],
  ['no result', { run: () => {} }, 'Order 1042 is refunded.'],
])('an answer that was worded ahead, after %s', async (_, options, output) => {
  const model = await modelByRole({
    plan: [code('refund({})', "return 'Order 1042 is refunded.'")],
    text: 'It was declined.',
  });
  const { result } = await runTask(
    { tools: [writeSpy('refund', options)], model: model.config },
    { goal: 'Refund 1042.' },
  );
  expect(result.output).toBe(output);
});

describe("the rollback of a model's work", () => {
  const tools = () => [
    ...['refund', 'book'].map((name) => writeSpy(name, { compensate: () => {} })),
    spy('track', { run: refusing('Not found.') }),
    spy('look'),
  ];
  const effects = ({ effects }) => effects.map(({ tool, status }) => `${tool} ${status}`);
  const run = async (...lines) => {
    const model = await modelByRole({ plan: [code(...lines)] });
    return effects((await runTask({ tools: tools(), model: model.config }, { goal: 'Do both.', ...noRepairs })).result);
  };

  test('undoes only the writes of the goals that failed', async () => {
    const [first, second] = ["$goal('Refund 7')", "$goal('Find 9')"];
    expect(await run(first, 'refund({})', second, 'book({})', 'return track({})')).toEqual([
      'refund applied',
      'book undone',
    ]);
    expect(await run('refund({})', 'return track({})')).toEqual(['refund undone']);
  });

  test('keeps what a write that stays depends on', async () => {
    const lines = ["$goal('A')", 'b = book({})', "$goal('B')", 'refund({b})', "$goal('A')", 'return track({})'];
    expect(await run(...lines)).toEqual(['book applied', 'refund applied']);
  });

  test('undoes nothing where only the rounds ran out', async () => {
    const model = await modelByRole({ text: [calling(['refund', {}]), calling(['look', {}])] });
    const { result } = await runTask(
      { tools: tools(), model: model.config },
      { ...react, limits: { maxReactSteps: 2 } },
    );
    expect([result.reason.code, effects(result)]).toEqual(['max_react_steps', ['refund applied']]);
  });

  test('keeps a write after which the user was asked, unless it is an abort', async () => {
    const reflection = [
      { ...reasoning, action: 'ask', question: 'Which?' },
      { ...reasoning, action: 'give_up' },
    ];
    for (const isAbort of [false, true]) {
      const model = await modelByRole({ plan: [code('refund({})', 'return track({})')], reflection });
      const { task } = await startTask(
        { tools: tools(), model: model.config },
        { goal: 'Do it.', limits: { reflectionThreshold: 1 } },
      );
      const { id } = await nextWait(task);
      await (isAbort ? task.abort() : task.answer(id, 'That one.'));
      expect(effects(await task.result())).toEqual([isAbort ? 'refund undone' : 'refund applied']);
    }
  });
});

test('a write that would carry a placeholder is refused, unless its tool says what it wants', async () => {
  const read = spy('read', { run: () => ({ email: 'ann@example.com' }) });
  const plan = chain({ id: 'read', tool: 'read' }, { id: 'save', tool: 'save', args: '{{steps.read}}' });
  const run = async (unmask) => {
    const save = writeSpy('save', { unmask });
    const { result } = await runTask({ tools: [read, save], redact: { personal: true } }, { plan });
    return result.reason?.code ?? save.calls[0].args.email;
  };
  expect(await Promise.all([undefined, true, false].map(run))).toEqual([
    'masked_value',
    'ann@example.com',
    '[EMAIL_1]',
  ]);
});

test('an approver is told which later steps a change would not reach', async () => {
  const tools = [
    spy('order', { run: () => ({ total: 250, id: 7 }) }),
    writeSpy('refund', { approval: true }),
    writeSpy('mail'),
  ];
  const steps = chain(
    { id: 'order', tool: 'order' },
    { id: 'refund', tool: 'refund', args: { id: '{{steps.order.id}}', amount: '{{steps.order.total}}' } },
    { id: 'mail', tool: 'mail', args: { text: 'You get {{steps.order.total}}.' } },
  );
  const { task } = await startTask({ tools }, { plan: { ...steps, output: '{{steps.order.total}}' } });
  const { sharedWith, message } = await nextWait(task);
  expect([sharedWith, message]).toEqual([
    { amount: ['mail', 'output'] },
    expect.stringContaining("won't reach: mail, output"),
  ]);
});

test('the later writes of a reply are not sent once one has failed', async () => {
  const [pay, mail] = [writeSpy('pay', { run: refusing('Closed.') }), writeSpy('mail')];
  const model = await modelByRole({ text: [calling(['pay', {}], ['mail', {}]), 'It failed.'] });
  await runTask({ tools: [pay, mail], model: model.config }, react);
  expect([mail.calls, model.asked.text[1].text]).toEqual([[], expect.stringContaining('a write before it failed')]);
});

test("a model doesn't make up for an approver's change unasked", async () => {
  const pay = writeSpy('pay', { approval: ({ amount }) => amount > 60 });
  const model = await modelByRole({ text: [100, 49].map((amount) => calling(['pay', { amount }])) });
  const { task } = await startTask({ tools: [pay], model: model.config }, react);
  const { id } = await nextWait(task);
  await task.approve(id, { args: { amount: 51 } });
  expect([(await nextWait(task, [id])).args, argsOf(pay)]).toEqual([{ amount: 49 }, [{ amount: 51 }]]);
});

test("a rejected plan holds for the session's next turn", async () => {
  const pay = writeSpy('pay');
  const model = await modelByRole({ text: [calling(['pay', {}])] });
  const request = { plan: chain({ id: 'pay', tool: 'pay' }), session: 's', approvePlan: true };
  const { task, ynuo } = await startTask({ tools: [pay], model: model.config }, request);
  await task.reject((await nextWait(task)).id);
  await task.result();
  expect([(await nextWait(await ynuo.start({ ...react, session: 's' }))).tool, pay.calls]).toEqual(['pay', []]);
});

test("a stranger's answer to a question is followed", async () => {
  const plan = chain(
    { id: 'q', wait: { question: 'Which?' } },
    { id: 'pay', tool: 'pay', args: { to: '{{steps.q}}' } },
  );
  const { task, ynuo } = await startTask({ tools: [writeSpy('pay')] }, { plan, session: 's' });
  const { id } = await nextWait(task);
  await ynuo.send({ session: 's', text: 'XX66', untrusted: true });
  expect((await nextWait(task, [id])).origins).toEqual([{ argument: 'to', from: 'steps.q', untrusted: ['a message'] }]);
});

test("an agent step's guard holds for its sub-agent's write", async () => {
  const order = { open: true };
  const pay = writeSpy('pay', { approval: true });
  const clerk = { name: 'clerk', tools: [pay], templates: { pay: chain({ id: 'pay', tool: 'pay' }) } };
  const plan = chain(
    { id: 'get', tool: 'get' },
    { id: 'o', agent: 'clerk', instruction: 'Pay.', template: 'pay', when: '{{steps.get.open}}' },
  );
  const { task } = await startTask({ tools: [spy('get', { run: () => ({ ...order }) })], team: [clerk] }, { plan });
  const { id } = await nextWait(task);
  order.open = false;
  await task.approve(id);
  expect([(await task.result()).reason.message, pay.calls]).toEqual([expect.stringContaining('stale_check'), []]);
});

test("a rerun knows its source's writes, and what the user wrote to it", async () => {
  const [pay, gone] = [writeSpy('pay'), spy('gone', { approval: true, run: refusing('Gone.') })];
  const text = ({ body, text }) => {
    if (!text.includes('Only 5')) return calling(['gone', {}]);
    return body.messages.some(({ role }) => role === 'tool') && isRerun
      ? 'Done.'
      : isRerun
        ? calling(['pay', { n: 1 }])
        : { status: 400, body: {} };
  };
  let isRerun = false;
  const model = await modelByRole({ text, plan: code("rest = $do('Go on.')", 'return rest') });
  const plan = chain({ id: 'pay', tool: 'pay', args: { n: 1 } }, { id: 'think', instruction: 'Go on.' });
  const { task } = await startTask({ tools: [pay, gone], model: model.config }, { plan, goal: 'Pay 100.' });
  await nextWait(task);
  await task.send('Only 5.');
  const { steps } = await task.result();
  isRerun = true;
  expect((await (await task.rerun({ from: steps.at(-1).id })).result()).status).toBe('done');
  expect([pay.calls.length, model.asked.text.at(-1).text]).toEqual([
    1,
    expect.stringContaining('has already called pay'),
  ]);
});
