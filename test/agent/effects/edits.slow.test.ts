import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { z } from 'zod';
import { chain, eventsOf, eventually, historiesOf, modelByRole, nextWait, startTask } from '../../support/harness.js';
import { writeSpy } from '../../support/tools.js';

const refundTool = (input = z.object({ sum: z.number().max(100) }), options = {}) =>
  writeSpy('refund', { input, approval: true, ...options });
const paying = (args) => ({ plan: chain({ id: 'pay', tool: 'refund', args }) });
const sent = ({ calls }) => calls.map(({ args }) => args);

test('arguments that the schema refuses leave the request open, and good ones are sent, audited and undone', async () => {
  const undone = [];
  const refund = refundTool(undefined, { compensate: (args) => undone.push(args) });
  const plan = chain({ id: 'pay', tool: 'refund', args: { sum: 50 } }, { id: 'hold', wait: { question: 'Keep?' } });
  const { task } = await startTask({ tools: [refund] }, { plan });
  const { id, requestId } = await nextWait(task);
  await expect(task.approve(id, { args: { sum: 500 } })).rejects.toMatchObject({ code: 'invalid_arguments' });
  await task.approve(id, { by: 'ann', args: { sum: 20 } });
  await nextWait(task, [id]);
  await task.abort();
  await task.result();
  expect([sent(refund), undone]).toEqual([[{ sum: 20 }], [{ sum: 20 }]]);
  expect(refund.calls[0].requestId).not.toBe(requestId);
  expect((await eventsOf(task)).find(({ type }) => type === 'tool_call').data).toMatchObject({
    input: { sum: 20 },
    decision: 'plan, approved by ann with other arguments',
  });
});

test('a signal with bad arguments sends nothing, and the request opens again with the reason', async () => {
  const refund = refundTool();
  const { task, temporal } = await startTask({ tools: [refund] }, paying({ sum: 50 }));
  const { id } = await nextWait(task);
  await temporal.workflow.getHandle(task.id).signal('approve', { id, args: { sum: 500, note: 'x'.repeat(2_000) } });
  const again = await nextWait(task, [id]);
  expect([again.args, again.message, sent(refund)]).toEqual([
    { sum: 50 },
    expect.stringContaining("can't be used"),
    [],
  ]);
  await task.approve(again.id);
  await task.result();
  expect(sent(refund)).toEqual([{ sum: 50 }]);
});

test('a value that is left as shown is not transformed twice, and one that the schema would alter is asked about again', async () => {
  const input = z.object({ sum: z.number().transform((euros) => euros * 100), note: z.string().trim() });
  const refund = refundTool(input);
  const plan = chain({ id: 'pay', tool: 'refund', forEach: [5, 6], args: { sum: '{{item}}', note: 'a' } });
  const { task } = await startTask({ tools: [refund] }, { plan });
  const waits = await eventually(
    async () => (await task.status()).waitingFor.at(1) && (await task.status()).waitingFor,
  );
  const [five, six] = waits.toSorted((a, b) => a.args.sum - b.args.sum);
  await task.approve(five.id, { args: { sum: 500, note: ' b ' } });
  await task.approve(six.id, { args: { sum: 300, note: 'a' } });
  const again = await nextWait(task, [five.id, six.id]);
  expect(again.args).toEqual({ sum: 30_000, note: 'a' });
  await task.approve(again.id, { args: { sum: 3, note: 'a' } });
  const last = await nextWait(task, [five.id, six.id, again.id]);
  await task.approve(last.id);
  await task.result();
  expect(sent(refund)).toEqual([
    { sum: 500, note: 'b' },
    { sum: 300, note: 'a' },
  ]);
});

test('an approver who edits the real values puts none of them into a history, and the tool gets them', async () => {
  const [password, to] = ['hunter2hunter2', 'ann@example.com'];
  const login = writeSpy('login', { run: () => ({ password }) });
  const refund = refundTool({ type: 'object' });
  const plan = chain(
    { id: 'login', tool: 'login' },
    { id: 'pay', tool: 'refund', args: { sum: 5, to, password: '{{steps.login.password}}' } },
  );
  const { task, temporal } = await startTask({ tools: [login, refund], redact: { personal: true } }, { plan });
  await nextWait(task);
  const [{ id, args }] = (await task.status({ unmask: true })).waitingFor;
  await task.approve(id, { args: { ...args, sum: 2, copy: to } });
  await task.result();
  expect(sent(refund)).toEqual([{ sum: 2, to, copy: to, password }]);
  const payloads = JSON.stringify(await historiesOf(temporal, task.id), (_key, value) =>
    value?.metadata && value.data ? Buffer.from(value.data, 'base64').toString() : value,
  );
  expect([payloads.includes('[SECRET_1]'), payloads.includes(password)]).toEqual([true, false]);
});

test('the model is told what ran, in a ReAct loop and before it answers for a plan', async () => {
  const model = await modelByRole({
    plan: { code: ['r = refund({sum: 50})', "return 'I refunded 50.'"] },
    text: ({ text: said, toolNames }) => {
      if (toolNames.length > 0 && !said.includes('changed the arguments'))
        return { toolCalls: [{ name: 'refund', args: { sum: 50 } }] };
      return /changed the arguments.*sum\W+20/s.test(said) ? 'I refunded 20.' : 'I was not told.';
    },
  });
  const { task: first, ynuo } = await startTask(
    { tools: [refundTool()], model: model.config },
    { goal: 'Refund.', mode: 'react' },
  );
  for (const task of [first, await ynuo.start({ goal: 'Refund.', mode: 'plan' })]) {
    await task.approve((await nextWait(task)).id, { args: { sum: 20 } });
    expect((await task.result()).output).toBe('I refunded 20.');
  }
});

test('of people who decide at once, one wins and the others are told, also through a sub-agent', async () => {
  const refund = refundTool();
  const clerk = defineAgent({ name: 'clerk', tools: [refund], templates: { pay: paying({ sum: 50 }).plan } });
  const steps = [
    { id: 'order', agent: 'clerk', instruction: 'Pay.', template: 'pay' },
    { id: 'hold', wait: '1h' },
  ];
  const { task, ynuo } = await startTask({ team: [clerk] }, { agent: 'a', plan: { steps } });
  const { id, taskId } = await nextWait(task);
  const verdicts = await Promise.allSettled([
    task.approve(id, { by: 'ann', args: { sum: 1 } }),
    ynuo.task(taskId).approve(id, { by: 'bob', args: { sum: 2 } }),
    task.approve(id, { by: 'cat', args: { sum: 3 } }),
  ]);
  const winner = verdicts.findIndex(({ status }) => status === 'fulfilled');
  const told = verdicts.flatMap(({ reason }) => reason?.message ?? []);
  expect(told).toEqual(
    Array(2).fill(expect.stringContaining(`${['ann', 'bob', 'cat'][winner]} has already approved it.`)),
  );
  await ynuo.task(taskId).result();
  expect(sent(refund)).toEqual([{ sum: winner + 1 }]);
  await task.abort();
});
