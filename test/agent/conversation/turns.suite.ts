import { expect, onTestFinished, test } from 'vitest';
import { defineAgent, defineTool } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { removeTree } from '../../../src/platform/store/removal/pruning.js';
import { openStore } from '../../../src/platform/store/store.js';
import { eventually, nextWait, serve } from '../../support/harness.js';

const tool = (name, rest) =>
  defineTool({ name, description: `Does ${name}.`, input: z.object({}), run: () => 'ok', ...rest });
const tools = [tool('pay'), tool('reserve', { compensate() {} }), tool('wire', { approval: true })];
const chat = { agent: 'a', session: 'chat', principal: { id: 'ann' } };
const inTurn = (...steps) => ({
  steps: steps.map((step, at) => ({ id: `s${at}`, ...step, ...(at > 0 && { requires: [`s${at - 1}`] }) })),
});
const plan = inTurn({ tool: 'pay' }, { tool: 'reserve' }, { tool: 'wire' });
const statuses = ({ effects }) => effects.map(({ tool, status }) => `${tool} ${status}`);

/** With Postgres, the client has no store, and reads through the worker. */
export function testTurns(createDatabase = undefined) {
  async function open() {
    const databaseUrl = await createDatabase?.();
    return { databaseUrl, ...(await serve(defineAgent({ name: 'a', tools }), { databaseUrl })) };
  }

  test('a turn that is aborted ends with a message of what was done and undone, which outlasts its pruning', async () => {
    const { ynuo, home, databaseUrl } = await open();
    const task = await ynuo.start({ ...chat, goal: 'Pay', plan });
    const { id } = await nextWait(task);
    await eventually(async () => (await ynuo.messages(chat))[0].requests);
    expect(await ynuo.messages(chat)).toMatchObject([
      { text: 'Pay', requests: [{ id, tool: 'wire', outcome: 'open' }] },
    ]);
    await task.abort();
    await task.result();
    const [asked, closing] = await ynuo.messages(chat);
    expect(asked.requests).toMatchObject([{ outcome: 'withdrawn' }]);
    expect(closing).toMatchObject({ role: 'assistant', ending: 'aborted', taskId: task.id });
    expect(closing.text).toBe('This was stopped. Done, and still in force: 1 action. Done, and then undone: 1 action.');
    expect(statuses(closing)).toEqual(['pay applied', 'reserve undone']);

    await (await ynuo.start({ ...chat, goal: 'Again', plan: inTurn({ tool: 'pay' }) })).result();
    const store = await openStore(home, databaseUrl);
    onTestFinished(() => store.close());
    expect(await removeTree(store.db, (await store.tasks.locate(task.id)).root, Date.now() + 60_000)).toBe(true);
    expect((await ynuo.messages(chat)).slice(0, 2)).toEqual([asked, closing]);
  });

  test('a turn that is terminated ends with a message too', async () => {
    const { ynuo, temporal } = await open();
    const task = await ynuo.start({ ...chat, goal: 'Pay', plan });
    await nextWait(task);
    await temporal.workflow.getHandle(task.id).terminate();
    const closing = (await ynuo.messages(chat)).at(-1);
    expect([closing.ending, ...statuses(closing)]).toEqual(['aborted', 'pay applied', 'reserve applied']);
  });

  test('the model of the next turn is told what a terminated one has paid', async () => {
    const model = await scriptedModel(() => 'It is paid.');
    onTestFinished(() => model.close());
    const agent = defineAgent({ name: 'a', tools, model: model.config });
    const { ynuo, temporal } = await serve(agent, { databaseUrl: await createDatabase?.() });
    const task = await ynuo.start({ ...chat, goal: 'Pay Bob', plan });
    await nextWait(task);
    await temporal.workflow.getHandle(task.id).terminate();
    await (await ynuo.start({ ...chat, goal: 'Is it paid?', mode: 'direct' })).result();
    expect(JSON.stringify(model.requests)).toMatch(/Asked: Pay Bob.*Tool pay \(write, applied\).*Ended: aborted/);
  });

  test('a question is a message from when it is asked, and each request keeps its outcome', async () => {
    const { ynuo } = await open();
    const task = await ynuo.start({
      ...chat,
      goal: 'Pay',
      plan: inTurn({ wait: { question: 'Whom?' } }, { tool: 'wire' }),
    });
    const question = await nextWait(task);
    await eventually(async () => (await ynuo.messages(chat)).length === 2);
    expect((await ynuo.messages(chat))[1]).toMatchObject({ text: 'Whom?', requests: [{ outcome: 'open' }] });
    await task.answer(question.id, 'Bob');
    await task.approve((await nextWait(task)).id, { by: 'staff' });
    await task.result();
    expect(await ynuo.messages(chat)).toMatchObject([
      { text: 'Pay', requests: [{ tool: 'wire', outcome: 'approved', by: 'staff' }] },
      { text: 'Whom?', requests: [{ outcome: 'answered', answer: 'Bob' }] },
      { ending: 'done', effects: [{ tool: 'wire', status: 'applied' }] },
    ]);
  });

  test("sessions lists one owner's chats, the latest first", async () => {
    const { ynuo } = await open();
    const run = async (goal, session, owner) =>
      (await ynuo.start({ goal, session, ...owner, plan: inTurn({ tool: 'pay' }) })).result();
    const titles = async (owner) => (await ynuo.sessions(owner)).map(({ session, title }) => `${session}: ${title}`);
    const ann = { principal: chat.principal };
    expect(await titles(ann)).toEqual([]);
    await run('First\nwords', 'one', ann);
    await run('Other', 'two', ann);
    await run('Later', 'one', ann);
    await run('Of Bob', 'one', { principal: { id: 'bob' } });
    await run('Of a shop', 'three', { context: { shop: 1 } });
    expect(await titles(ann)).toEqual(['one: First words', 'two: Other']);
    expect(await titles({ ...ann, limit: 1 })).toEqual(['one: First words']);
    expect(await titles({ context: { shop: 1 } })).toEqual(['three: Of a shop']);
    expect([await titles({ context: { shop: 2 } }), await titles({})]).toEqual([[], []]);
  });
}
