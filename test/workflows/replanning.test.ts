import { describe, expect, test } from 'vitest';
import { chain, eventually, modelByRole, nextWait, runTask, startTask, statuses } from '../support/harness.js';
import { gate, refusing, spy, writeSpy } from '../support/tools.js';

const code = (...lines) => ({ code: lines });
const refusals = async (task) => (await task.status()).record.filter(({ type }) => type === 'refused');

function heldWrite() {
  const held = gate();
  return { ...held, tool: writeSpy('pay', { timeout: '1m', run: () => held.opened.then(() => ({ receipt: 'r1' })) }) };
}

describe('a replan signal with a plan', () => {
  test('awaits the write in flight, replaces the pending steps and needs no model', async () => {
    const pay = heldWrite();
    const echo = spy('echo');
    const plan = chain({ id: 'pay', tool: 'pay' }, { id: 'old', tool: 'echo' });
    const { task, temporal } = await startTask({ tools: [pay.tool, echo] }, { plan });
    await eventually(() => pay.tool.calls.length);
    const steps = [plan.steps[0], { id: 'new', tool: 'echo', args: { got: '{{steps.pay.receipt}}' } }];
    await temporal.workflow.getHandle(task.id).signal('replan', { reason: 'Changed my mind', plan: { steps } });
    pay.open();
    const result = await task.result();
    expect(result.output).toEqual({ got: 'r1' });
    expect(statuses(result)).toEqual({ pay: 'completed', new: 'completed' });
    expect([pay.tool.calls.length, echo.calls.length]).toEqual([1, 1]);
  });

  test('withdraws a waiting step, and an approval of the old arguments no longer exists', async () => {
    const refund = writeSpy('refund', { approval: true });
    const steps = [
      { id: 'nap', wait: '1h' },
      { id: 'refund', tool: 'refund', args: { amount: 100 } },
    ];
    const { task } = await startTask({ tools: [refund] }, { plan: { steps } });
    const old = await nextWait(task);
    await task.replan('Less', { plan: { steps: [{ id: 'refund', tool: 'refund', args: { amount: 50 } }] } });
    const current = await nextWait(task, [old.id]);
    await expect(task.approve(old.id)).rejects.toMatchObject({ code: 'unknown_request' });
    await task.approve(current.id);
    expect((await task.result()).output).toEqual({ amount: 50 });
    expect(refund.calls).toHaveLength(1);
  });

  test('keeps a waiting step that the new steps need', async () => {
    const { task } = await startTask(
      { tools: [spy('echo')] },
      { plan: { steps: [{ id: 'ask', wait: { question: 'Colour?' } }] } },
    );
    const { id } = await nextWait(task);
    await task.replan('More', { plan: { steps: [{ id: 'use', tool: 'echo', args: { colour: '{{steps.ask}}' } }] } });
    await eventually(async () => statuses(await task.status()).use);
    await task.answer(id, 'red');
    expect((await task.result()).output).toEqual({ colour: 'red' });
  });

  test('repeats a completed write only if it says that this is meant', async () => {
    const mail = writeSpy('mail');
    const { task } = await startTask(
      { tools: [mail] },
      { plan: chain({ id: 'mail', tool: 'mail', args: { to: 'x' } }, { id: 'ask', wait: { question: '?' } }) },
    );
    await nextWait(task);
    const again = { id: 'again', tool: 'mail', args: { to: 'x' } };
    await task.replan('Again', { plan: { steps: [again] } });
    expect((await eventually(async () => (await refusals(task))[0])).message).toContain('"repeat": true');
    await task.replan('Really', { plan: { steps: [{ ...again, repeat: true }] } });
    expect((await task.result()).status).toBe('done');
    expect(mail.calls).toHaveLength(2);
  });

  describe('after a call that its fallback served', () => {
    const first = { id: 'first', tool: 't', args: { to: 'x' } };
    const ask = { id: 'ask', wait: { question: '?' } };

    async function replanWith(tools, steps) {
      const { task } = await startTask({ tools }, { plan: chain(first, ask) });
      await nextWait(task);
      await task.replan('Again', { plan: { steps } });
      return task;
    }

    test('the same read goes straight to the fallback', async () => {
      const tool = spy('t', { fallback: spy('spare'), run: refusing('moved') });
      const task = await replanWith([tool], [{ ...first, id: 'again' }]);
      expect(await task.result()).toMatchObject({ status: 'done', output: { to: 'x' } });
      expect([tool.calls.length, tool.fallback.calls.length]).toEqual([1, 2]);
    });

    test('the same write is a repeat, in the plan and at the call', async () => {
      const tool = writeSpy('t', { fallback: writeSpy('spare'), run: refusing('closed') });
      const task = await replanWith([tool, spy('echo')], [{ ...first, id: 'again' }]);
      expect((await eventually(async () => (await refusals(task))[0], 10_000)).message).toContain('"repeat": true');
      const steps = [
        { id: 'who', tool: 'echo', args: { to: 'x' } },
        { id: 'again', tool: 't', args: '{{steps.who}}' },
      ];
      await task.replan('In other words', { plan: { steps } });
      expect((await task.result()).reason.code).toBe('repeated_write');
      expect([tool.calls.length, tool.fallback.calls.length]).toEqual([1, 1]);
    });
  });

  test('a read that a person rejected does not reach its fallback through a new plan', async () => {
    const tool = spy('t', { approval: true, fallback: spy('spare') });
    const read = { id: 'first', tool: 't', args: { to: 'x' }, onError: 'continue' };
    const { task } = await startTask({ tools: [tool] }, { plan: chain(read, { id: 'ask', wait: { question: '?' } }) });
    const approval = await nextWait(task);
    await task.reject(approval.id);
    await nextWait(task, [approval.id]);
    await task.replan('Again', { plan: { steps: [{ ...read, id: 'again', onError: 'stop' }] } });
    expect((await task.result()).reason.code).toBe('repeated_call');
    expect([tool.calls, tool.fallback.calls]).toEqual([[], []]);
  });

  test('a repeat that shows only at the call is refused there', async () => {
    const mail = writeSpy('mail');
    const { task } = await startTask(
      { tools: [mail, spy('echo')] },
      { plan: chain({ id: 'mail', tool: 'mail', args: { to: 'x' } }, { id: 'ask', wait: { question: '?' } }) },
    );
    await nextWait(task);
    await task.replan('Again', {
      plan: chain({ id: 'who', tool: 'echo', args: { to: 'x' } }, { id: 'again', tool: 'mail', args: '{{steps.who}}' }),
    });
    expect((await task.result()).reason.code).toBe('repeated_write');
    expect(mail.calls).toHaveLength(1);
  });
});

test('malformed signals are refused in the record and harm nothing', async () => {
  const { task, temporal } = await startTask(
    { tools: [spy('echo')] },
    { plan: chain({ id: 'done', tool: 'echo' }, { id: 'ask', wait: { question: '?' } }) },
  );
  const { id } = await nextWait(task);
  const plans = [
    'text',
    { steps: 3 },
    { steps: [null] },
    { steps: [{ id: 'x', tool: 'nope' }] },
    { steps: [{ id: 'done', tool: 'echo', args: { other: 1 } }] },
  ];
  const bad = [
    [],
    [null],
    [42],
    [[]],
    [{}],
    [{ reason: 7 }],
    [{ reason: 'There is no model' }],
    ...plans.map((plan) => [{ reason: 'r', plan }]),
  ];
  for (const args of bad) await temporal.workflow.getHandle(task.id).signal('replan', ...args);
  await eventually(async () => (await refusals(task)).length === bad.length);
  await task.answer(id, 'still here');
  expect((await task.result()).output).toBe('still here');
});

describe('with a model', () => {
  test('a goal of five tool steps reaches its answer in two model calls', async () => {
    const plan = code(...[1, 2, 3, 4, 5].map((n) => `echo({n: ${n}})`));
    const model = await modelByRole({ plan, text: 'All five ran.' });
    const echo = spy('echo');
    const { result } = await runTask({ tools: [echo], model: model.config }, { goal: 'Run five things' });
    expect(result).toMatchObject({ status: 'done', output: 'All five ran.', usage: { modelCalls: 2 } });
    expect([model.requests.length, echo.calls.length]).toEqual([2, 5]);
  });

  test('the planner sees the reason and what is done, which never runs again', async () => {
    const pay = heldWrite();
    const model = await modelByRole({ plan: code('credit = echo({})'), text: 'Credited.' });
    const plan = chain({ id: 'pay', tool: 'pay' }, { id: 'old', tool: 'echo' });
    const { task } = await startTask(
      { tools: [pay.tool, spy('echo')], model: model.config },
      { goal: 'Refund order 7', plan },
    );
    await eventually(() => pay.tool.calls.length);
    await task.replan('Store credit instead.');
    pay.open();
    expect(statuses(await task.result())).toEqual({ pay: 'completed', credit: 'completed' });
    for (const told of ['Store credit instead.', 'Refund order 7', 'r1'])
      expect(model.asked.plan[0].text).toContain(told);
    expect(pay.tool.calls).toHaveLength(1);
  });

  test('a wrong call is repaired, then reflected on, then planned around', async () => {
    const broken = spy('broken', { run: refusing('No such record.') });
    const model = await modelByRole({
      reflection: [
        { action: 'retry', args: { key: 'b' } },
        { action: 'replan', cause: 'The source is empty.' },
      ],
      plan: code('other = echo({})'),
      text: 'Found elsewhere.',
    });
    const plan = chain({ id: 'look', tool: 'broken', args: { key: 'a' } }, { id: 'use', tool: 'echo' });
    const { result } = await runTask({ tools: [broken, spy('echo')], model: model.config }, { goal: 'Find it', plan });
    expect(broken.calls.map(({ args }) => args.key)).toEqual(['a', 'b']);
    expect(statuses(result)).toEqual({ look: 'failed', other: 'completed' });
    expect(model.asked.plan[0].text).toContain('No such record.');
  });

  test('reflection can ask a person, and uses the answer', async () => {
    const look = spy('look', { run: (args) => (args.key === 'right' ? 'found' : refusing('Unknown key.')()) });
    const model = await modelByRole({
      reflection: ({ text }, index) =>
        index === 0
          ? { action: 'ask', question: 'Which key?' }
          : { action: 'retry', args: { key: text.includes('right') ? 'right' : 'guess' } },
    });
    const request = {
      plan: chain({ id: 'look', tool: 'look', args: { key: 'a' } }),
      limits: { reflectionThreshold: 1 },
    };
    const { task } = await startTask({ tools: [look], model: model.config }, request);
    await task.answer((await nextWait(task)).id, 'right');
    expect((await task.result()).output).toBe('found');
  });

  test('a plan that keeps failing ends at maxIterations with what it has, and the failing tool is no longer offered', async () => {
    const model = await modelByRole({
      reflection: { action: 'replan' },
      plan: (_, n) => code(`try${n} = ${n < 2 ? 'flaky_source' : 'other'}({n: ${n}})`),
    });
    const tools = [
      spy('flaky_source', { run: refusing('Down.') }),
      spy('other', { run: refusing('Down too.') }),
      spy('echo'),
    ];
    const plan = chain({ id: 'fine', tool: 'echo', args: { n: 1 } }, { id: 'bad', tool: 'flaky_source' });
    const { result } = await runTask({ tools, model: model.config }, { plan, limits: { maxIterations: 3 } });
    expect(result).toMatchObject({ status: 'failed', reason: { code: 'max_iterations' }, output: { fine: { n: 1 } } });
    expect(model.asked.plan.map(({ text }) => text.includes('The test tool flaky_source'))).toEqual([
      true,
      true,
      false,
    ]);
  });

  test("a result that contradicts the plan's assumption revises the rest", async () => {
    const model = await modelByRole({ plan: code('reorder = echo({})'), text: 'Reordered.' });
    const plan = chain(
      { id: 'stock', tool: 'echo', args: { left: 0 }, assumes: '{{steps.stock.left}} > 0' },
      { id: 'ship', tool: 'echo' },
    );
    const { result } = await runTask({ tools: [spy('echo')], model: model.config }, { plan });
    expect(statuses(result)).toEqual({ stock: 'completed', reorder: 'completed' });
  });

  test('reads go on during a progress review, and the write that it drops never starts', async () => {
    const echo = spy('echo');
    const mail = writeSpy('mail');
    const model = await modelByRole({
      plan: code(
        'a = echo({})',
        'b = echo({}, {after: [a]})',
        'c = echo({}, {after: [b]})',
        'mail = mail({})',
        'return c',
      ),
      review: () => eventually(() => echo.calls.length === 3).then(() => ({ unneeded: ['mail'] })),
      text: 'Done.',
    });
    const { result } = await runTask(
      { tools: [echo, mail], model: model.config, limits: { reflectEvery: 2 } },
      { goal: 'Go' },
    );
    expect(statuses(result)).toEqual({ a: 'completed', b: 'completed', c: 'completed', mail: 'skipped' });
    expect(mail.calls).toEqual([]);
  });

  test('a goal that lacks information is asked about, and goes on at the answer', async () => {
    const model = await modelByRole({
      plan: [code("$ask('Which order?')"), code("$think('Explain it')")],
      text: ({ text }) => `About ${/\d{4}/.exec(text.split('Which order?')[1])}`,
    });
    const { task } = await startTask({ model: model.config }, { goal: 'Explain the order' });
    const wait = await nextWait(task);
    expect([wait.question, (await task.status()).state]).toEqual(['Which order?', 'waiting_input']);
    await task.answer(wait.id, 'Order 1042');
    expect((await task.result()).output).toBe('About 1042');
  });

  test.each([
    ['max_tokens', { maxTokens: 1 }],
    ['max_cost', { maxCost: 1e-9 }],
  ])('running out ends the task as %s with what it has', async (code, limits) => {
    const model = await modelByRole({ text: 'Some words.' });
    const plan = chain({ id: 'one', instruction: 'Write.' }, { id: 'two', instruction: 'Write more.' });
    const { result } = await runTask({ model: { ...model.config, prices: { input: 1, output: 2 } } }, { plan, limits });
    expect(result).toMatchObject({
      status: 'failed',
      reason: { code },
      output: { one: 'Some words.' },
      usage: { modelCalls: 1 },
    });
    expect(result.usage.cost).toBeCloseTo((result.usage.inputTokens + 2 * result.usage.outputTokens) / 1e6, 12);
  });
});

test('a deadline ends a task that is waiting', async () => {
  const { result } = await runTask({}, { plan: chain({ id: 'nap', wait: '1h' }), limits: { deadline: '1s' } });
  expect(result).toMatchObject({ status: 'failed', reason: { code: 'deadline' } });
});
