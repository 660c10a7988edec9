import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, connect, eventsOf, eventually, nextWait, runTask, startTask } from '../../support/harness.js';
import { spy, writeSpy } from '../../support/tools.js';

const pay = { id: 'pay', tool: 'refund', args: { note: 'x'.repeat(9_000) } };
const refund = () => writeSpy('refund', { approval: true });

test('a hook that fails is retried with one request ID, is logged, and gets large arguments whole', async () => {
  const calls = [];
  const onWaiting = (wait, { requestId, attempt }) => {
    calls.push({ args: wait.args, requestId, attempt });
    if (attempt < 2) throw new Error('The chat is down.');
  };
  const { task } = await startTask({ tools: [refund()], onWaiting }, { plan: chain(pay) });
  await eventually(() => calls.length === 2);
  await task.approve((await nextWait(task)).id);
  expect((await task.result()).status).toBe('done');
  expect(calls).toEqual([1, 2].map((attempt) => ({ args: pay.args, requestId: calls[0].requestId, attempt })));
  const warnings = (await eventsOf(task)).filter(({ type }) => type === 'warning');
  expect(warnings.map(({ message }) => message)).toEqual([expect.stringMatching(/onWaiting failed: The chat is down/)]);
});

test('hooks that keep failing hold up neither an abort nor the result, and onEnd goes on after the task', async () => {
  let [isDown, heard] = [true];
  const onWaiting = () => Promise.reject(new Error('Down.'));
  const onEnd = (result) => {
    if (isDown) throw new Error('Down.');
    heard = result;
  };
  const { task } = await startTask({ tools: [refund()], onWaiting, onEnd }, { plan: chain(pay) });
  await nextWait(task);
  await task.abort();
  const result = await task.result();
  isDown = false;
  expect([result.status, await eventually(() => heard)]).toEqual(['aborted', result]);
});

test('onEnd hears of a task that was refused before it began', async () => {
  const heard = [];
  const onEnd = ({ reason }, { context, principal }) => heard.push([reason.code, context, principal]);
  await runTask({ onEnd }, { plan: chain(pay), context: { chat: 7 }, principal: { id: 'ann' } });
  expect(heard).toEqual([['invalid_plan', { chat: 7 }, { id: 'ann' }]]);
});

test("a controller's hook hears of a sub-agent's request, and can settle it", async () => {
  const { ynuo, startWorker } = await connect();
  const tool = refund();
  const clerk = defineAgent({ name: 'clerk', tools: [tool], templates: { pay: chain(pay) } });
  const onWaiting = ({ rootTaskId, id }) => ynuo.task(rootTaskId).approve(id, { args: { note: 'short' } });
  await startWorker(defineAgent({ name: 'a', team: [clerk], onWaiting }));
  const plan = chain({ id: 'order', agent: 'clerk', instruction: 'Pay.', template: 'pay' });
  expect((await (await ynuo.start({ agent: 'a', plan })).result()).status).toBe('done');
  expect(tool.calls.map(({ args }) => args)).toEqual([{ note: 'short' }]);
});

test('hooks that a deploy adds run for a task that was already open', async () => {
  const { ynuo, startWorker } = await connect();
  const tools = [refund(), spy('look')];
  const first = await startWorker(defineAgent({ name: 'a', tools }));
  const task = await ynuo.start({ plan: chain({ id: 'hold', wait: { event: 'go' } }, pay) });
  await eventually(async () => (await task.status()).steps[0]?.waitsFor);
  await first.shutdown();
  await task.emit('go');
  const heard = [];
  const onWaiting = ({ id }) => task.approve(id);
  await startWorker(defineAgent({ name: 'a', tools, onWaiting, onEnd: ({ status }) => heard.push(status) }));
  await task.result();
  expect(heard).toEqual(['done']);
});
