import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { chain, modelByRole, nextWait, serve } from '../../support/harness.js';
import { listed, listedIds } from './support.js';

test("a tenant has its own instructions, list and usage, and is erased without the other's", async () => {
  const model = await modelByRole({ text: () => ({ text: 'Hello.', usage: { input: 100, output: 10 } }) });
  const agent = defineAgent({
    name: 'desk',
    model: { ...model.config, prices: { input: 2, output: 8 } },
    instructions: ({ shop }) => shop && `You work for ${shop}.`,
  });
  const { ynuo, taskQueue } = await serve(agent);
  const greet = async (id, context, session = undefined) =>
    (await ynuo.start({ goal: 'Hi', mode: 'direct', principal: { id }, context, session })).result();
  const [ann, bob] = [await greet('ann', { shop: 'Acme' }, 'chat'), await greet('bob', { shop: 'Bolt' })];
  expect(model.requests.map(({ text }) => text.match(/You work for \w+/g))).toEqual([
    ['You work for Acme'],
    ['You work for Bolt'],
  ]);
  expect((await greet('cy', {})).reason.message).toContain('"instructions" function of the agent "desk" failed');

  expect(await listed(ynuo, { taskQueue, principal: 'ann' })).toMatchObject([{ id: ann.taskId, session: 'chat' }]);
  expect(await ynuo.usage({ principal: 'ann', agent, since: '1h' })).toEqual({ tasks: 1, ...ann.usage });
  expect(await ynuo.usage({ until: new Date(0) })).toEqual({
    tasks: 0,
    modelCalls: 0,
    inputTokens: 0,
    outputTokens: 0,
  });
  await expect(ynuo.usage({ since: 'last week' })).rejects.toMatchObject({ code: 'invalid_options' });
  await expect(ynuo.erase({ principal: { id: 'ann' } })).rejects.toThrow("a principal's ID");

  const open = await ynuo.start({ principal: { id: 'ann' }, plan: chain({ id: 'ask', wait: { question: 'Go?' } }) });
  const { id } = await nextWait(open);
  await expect(ynuo.erase({ principal: 'ann' })).rejects.toMatchObject({ code: 'open_tasks' });
  await open.answer(id, 'Yes');
  await open.result();
  expect(await ynuo.erase({ principal: 'ann' })).toMatchObject({ tasks: 2 });
  expect(await listedIds(ynuo, { taskQueue, principal: 'ann' })).toEqual([]);
  expect(await listedIds(ynuo, { taskQueue, principal: 'bob' })).toEqual([bob.taskId]);
  expect(await ynuo.usage()).toEqual({ tasks: 2, ...bob.usage });
});
