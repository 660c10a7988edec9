import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { removeTree } from '../../../src/platform/store/removal/pruning.js';
import { opened } from '../../platform/store/support.js';
import { chain, modelByRole, nextWait, serve } from '../../support/harness.js';
import { writeSpy } from '../../support/tools.js';

const [north, south] = [{ shop: 'north' }, { shop: 'south' }];

async function desk({ hasModel = true } = {}) {
  const model = await modelByRole({ text: { text: 'Noted.' } });
  const shops = [];
  const pay = writeSpy('pay', { run: (_, { context }) => shops.push(context.shop) });
  return {
    ...(await serve(defineAgent({ name: 'desk', tools: [pay], model: hasModel ? model.config : undefined }))),
    model,
    shops,
  };
}

test('a session without a principal is refused under another context, even once its task is pruned', async () => {
  const { ynuo, home, model } = await desk();
  const chat = { session: 'chat', mode: 'direct' };
  const first = await ynuo.send({ ...chat, context: north, id: 'm1', text: 'Our margin is thin' });
  await first.result();
  const refusal = { code: 'different_context', message: expect.stringContaining('principal') };
  const expectRefusals = async (context) => {
    await expect(ynuo.send({ ...chat, context, id: 'm1', text: 'Hello' })).rejects.toMatchObject(refusal);
    expect((await (await ynuo.start({ ...chat, context, goal: 'Hello' })).result()).reason).toMatchObject(refusal);
    await expect(ynuo.messages({ session: 'chat', context: context ?? {} })).rejects.toMatchObject(refusal);
  };
  await expectRefusals(south);
  const store = await opened(home);
  await removeTree(store.db, (await store.tasks.locate(first.id)).root, Date.now() + 1);
  await expectRefusals(undefined);
  await (await ynuo.send({ ...chat, context: north, text: 'And now?' })).result();
  expect(model.requests.map(({ text }) => text.includes('margin'))).toEqual([true, true]);
});

test('of two contexts that begin a session together, one gets it', async () => {
  const { ynuo, shops } = await desk();
  const plan = chain({ id: 'pay', tool: 'pay' });
  const tasks = await Promise.all([north, south].map((context) => ynuo.start({ session: 'chat', context, plan })));
  const results = await Promise.all(tasks.map((task) => task.result()));
  expect(results.map(({ status, reason }) => reason?.code ?? status).sort()).toEqual(['different_context', 'done']);
  expect(shops).toHaveLength(1);
});

test('an open task takes no message with other permissions or another context', async () => {
  const { ynuo, temporal, shops } = await desk({ hasModel: false });
  const ann = (...permissions) => ({ session: 'chat', principal: { id: 'ann', permissions }, context: north });
  const plan = chain({ id: 'ask', wait: { question: 'Pay?' } }, { id: 'pay', tool: 'pay' });
  const task = await ynuo.start({ ...ann('pay', 'read'), plan });
  const wait = await nextWait(task);
  for (const other of [ann('read'), ann('pay', 'read', 'admin'), { ...ann('pay', 'read'), context: south }])
    await expect(ynuo.send({ ...other, text: 'Yes' })).rejects.toMatchObject({ code: 'different_caller' });
  expect([(await task.status()).waitingFor, shops]).toEqual([[wait], []]);
  expect((await ynuo.send({ ...ann('read', 'pay'), text: 'Yes' })).id).toBe(task.id);
  await task.result();
  expect(shops).toEqual(['north']);

  // The store still has a terminated task as open.
  const stuck = await ynuo.start({ ...ann('pay'), plan });
  await nextWait(stuck);
  await temporal.workflow.getHandle(stuck.id).terminate();
  expect((await ynuo.send({ ...ann(), context: south, text: 'Hello' })).id).not.toBe(stuck.id);
});

test('a rerun is refused for another principal or context', async () => {
  const { ynuo, temporal, taskQueue, shops } = await desk();
  const source = await ynuo.start({
    principal: { id: 'ann' },
    context: north,
    plan: chain({ id: 'pay', tool: 'pay' }),
  });
  await source.result();
  for (const [name, other] of Object.entries({ principal: { id: 'bob' }, context: south })) {
    const args = [{ rerun: { of: source.id, from: 'pay' }, [name]: other }];
    const { workflowId } = await temporal.workflow.start('agentTask', {
      workflowId: source.id + name,
      taskQueue,
      args,
    });
    expect((await ynuo.task(workflowId).result()).reason.code).toBe('cannot_rerun');
  }
  expect(shops).toEqual(['north']);
});
