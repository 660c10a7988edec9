import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, eventsOf, eventually, nextWait, serve } from '../../support/harness.js';
import { writeSpy } from '../../support/tools.js';

const plan = chain({ id: 'pay', tool: 'pay' });

async function shop(readsStore = true) {
  const [paid, ended, id] = [[], [], randomUUID()];
  const tools = [writeSpy('pay', { run: () => paid.push(1) })];
  const agent = defineAgent({ name: 'shop', tools, onEnd: ({ status }) => void ended.push(status) });
  const setting = await serve(agent, { readsStore });
  const { temporal, taskQueue, ynuo } = setting;
  const startPlainly = (request) =>
    temporal.workflow.start('agentTask', { workflowId: id, taskQueue, args: [request] });
  const listed = async () => {
    await eventually(
      async () => (await temporal.workflow.count(`WorkflowId = '${id}' AND ExecutionStatus != 'Running'`)).count > 1,
    );
    const tasks = [];
    for await (const task of ynuo.list({ taskQueue })) tasks.push([task.id, task.state]);
    return tasks;
  };
  return { ...setting, paid, ended, id, startPlainly, listed };
}

test.each([true, false])(
  'an ID that is started again runs once, and stays the first task (store: %s)',
  async (readsStore) => {
    const { ynuo, paid, ended, id, startPlainly, listed } = await shop(readsStore);
    const task = await ynuo.start({ id, plan });
    const read = () => Promise.all([task.result(), task.status(), eventsOf(task)]);
    await task.result();
    const first = await read();
    for (const request of [{ plan }, { plan: 'no plan' }]) {
      const repeat = await startPlainly(request);
      expect(await read()).toEqual(first);
      await expect(repeat.result()).rejects.toMatchObject({ cause: { type: 'id_in_use' } });
    }
    expect(await (await ynuo.start({ id, plan })).result()).toEqual(first[0]);
    await expect(ynuo.start({ id, plan, goal: 'Another' })).rejects.toMatchObject({ code: 'id_in_use' });
    expect([await listed(), paid, ended]).toEqual([[[id, 'done']], [1], ['done']]);
  },
);

test('a task that was terminated is not hidden by a repeat', async () => {
  const { ynuo, temporal, paid, id, startPlainly, listed } = await shop();
  const task = await ynuo.start({ id, plan: chain(...plan.steps, { id: 'ask', wait: { question: 'More?' } }) });
  await nextWait(task);
  await temporal.workflow.getHandle(id).terminate();
  await expect((await startPlainly({ plan })).result()).rejects.toMatchObject({ cause: { type: 'id_in_use' } });
  expect(await task.result()).toMatchObject({ status: 'aborted', effects: [{ status: 'applied' }] });
  expect([await listed(), paid]).toEqual([[[id, 'aborted']], [1]]);
});

test('a request that never began leaves its ID free', async () => {
  const { paid, startPlainly } = await shop();
  await expect((await startPlainly({ agent: 'nobody', plan })).result()).rejects.toThrow();
  expect([(await (await startPlainly({ plan })).result()).status, paid]).toEqual(['done', [1]]);
});
