import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { askModel } from '../../src/runtime/models/ask-model.js';
import { RetryLater } from '../../src/runtime/retries.js';
import { TaskContext } from '../../src/runtime/task-context.js';
import { refusal, scripted } from '../platform/model/servers.js';
import { chain, eventsOf, eventually, serve } from '../support/harness.js';
import { taskContextFor } from '../support/task-context.js';
import { gate, spy } from '../support/tools.js';

const range = (length) => Array.from({ length }, (_, index) => index);
const slowDown = (ms, status = 429) => ({ ...refusal(status, 'Slow down.'), headers: { 'retry-after-ms': `${ms}` } });

/** Serves `capacity` requests at a time, each until `work` is done, and refuses the others. */
async function provider(capacity, work, refused = slowDown(20)) {
  const seen = { capacity, served: [], refused: 0, running: 0 };
  const { config } = await scripted(async ({ text }) => {
    if (seen.running >= seen.capacity) {
      seen.refused += 1;
      return refused;
    }
    seen.running += 1;
    seen.served.push(text.trim().split('\n')[0]);
    await work();
    seen.running -= 1;
    return 'Done.';
  });
  return Object.assign(seen, { config });
}

/** `ask` makes a task that asks the model once, and retries it as Temporal would. */
async function workerOn(model, { store = undefined, activitySlots = 200 } = {}) {
  const { runtime, record, agent } = await taskContextFor({ name: 'agent', model }, {}, store);
  runtime.activitySlots = activitySlots;
  const worker = { store: runtime.store, retries: 0 };
  let startedAt = Date.now() - 1_000;
  const ask = async (content, own = {}) => {
    const task = new TaskContext(runtime, { ...record, root: content, startedAt: ++startedAt, ...own }, agent);
    const caller = { role: 'executor', position: '', purpose: 'turn' };
    for (;;) {
      const outcome = await askModel(task, caller, { messages: [{ role: 'user', content }] }).catch((error) => error);
      if (!(outcome instanceof RetryLater)) return outcome.text ?? outcome;
      worker.retries += 1;
      await sleep(outcome.delay);
    }
  };
  return Object.assign(worker, { ask });
}

test.each([
  ['429', slowDown(1_000)],
  ['529 without a time', refusal(529, 'Overloaded')],
  ['503 with one', slowDown(1_000, 503)],
])('tasks share a limit that is told by %s: none fails or is retried, and few are refused', async (_, refused) => {
  const replies = gate();
  const model = await provider(4, () => replies.opened.then(() => sleep(10)), refused);
  const worker = await workerOn(model.config);
  const asked = range(6).map((index) => worker.ask(`early ${index}`));
  await eventually(() => model.refused >= 2);
  asked.push(...range(40).map((index) => worker.ask(`task ${index}`)));
  await sleep(300);
  replies.open();
  expect(new Set(await Promise.all(asked))).toEqual(new Set(['Done.']));
  expect(worker.retries).toBe(0);
  expect(model.refused).toBeLessThan(25);
});

test('those who wait go by priority, and then by turns among principals', async () => {
  const first = gate();
  const model = await provider(1, () => first.opened, slowDown(10_000));
  const { ask } = await workerOn({ ...model.config, retries: 0 });
  const asked = [ask('first')];
  await eventually(() => model.running === 1);
  await ask('refused');
  const of = (id, priority) => ({ principal: { id }, priority });
  for (const [name, own] of [
    ['late', of('cy', 5)],
    ...range(3).map((index) => [`ann ${index}`, of('ann')]),
    ...range(2).map((index) => [`bob ${index}`, of('bob')]),
    ['urgent', of('cy', 1)],
  ])
    asked.push(ask(name, own));
  await sleep(200);
  first.open();
  await Promise.all(asked);
  expect(model.served).toEqual(['first', 'urgent', 'ann 0', 'bob 0', 'ann 1', 'bob 1', 'ann 2', 'late']);
});

test('a provider that serves nobody fails all who wait, after a few requests between them', async () => {
  const model = await provider(0);
  const { ask } = await workerOn(model.config);
  const asked = [ask('first')];
  await eventually(() => model.refused > 0);
  for (const failure of await Promise.all([...asked, ...range(30).map((index) => ask(`task ${index}`))]))
    expect(failure).toMatchObject({
      code: 'model_unavailable',
      message: expect.stringMatching(/rate limit.*fallback/),
    });
  expect(model.refused).toBeLessThan(60);
});

test('a fallback takes over from a busy model, which is waited for after all if the fallback fails', async () => {
  const model = await provider(0, () => {});
  const fallback = await scripted(({ text }) => {
    if (text.includes('one')) return 'Spare.';
    model.capacity = 1;
    return refusal(401, 'Bad key');
  });
  const { ask } = await workerOn({ ...model.config, fallback: fallback.config });
  expect([await ask('one'), await ask('two')]).toEqual(['Spare.', 'Done.']);
});

test("one account's limit holds up no other's", async () => {
  const model = await scripted(({ text }) => (text.includes('poor') ? slowDown(7_200_000) : 'Done.'));
  const { ask } = await workerOn(({ tenant }) => ({ ...model.config, apiKey: () => `key of ${tenant}` }));
  const from = (tenant, order) => ask(`${tenant} ${order}`, { context: { tenant, order } });
  expect([await from('poor', 1), await from('poor', 2), await from('rich', 3)]).toMatchObject([
    { code: 'model_unavailable' },
    { code: 'model_unavailable' },
    'Done.',
  ]);
  expect(model.requests).toHaveLength(2);
});

test('a worker that is only ever refused fails no task while another is served', async () => {
  const replies = gate();
  const model = await provider(1, () => replies.opened, slowDown(100));
  const served = await workerOn(model.config);
  const refused = await workerOn(model.config, { store: served.store });
  const asked = [served.ask('long')];
  await eventually(() => served.store.db.selectFrom('model_loads').select('at').executeTakeFirst());
  asked.push(refused.ask('waiting'));
  await vi.waitUntil(() => model.refused >= 11, 30_000);
  await sleep(200);
  replies.open();
  expect(await Promise.all(asked)).toEqual(['Done.', 'Done.']);
});

test('a worker that holds all of a limit makes way for an urgent task of another', async () => {
  const [first, rest] = [gate(), gate()];
  const model = await provider(2, () => (model.served.length === 1 ? first : rest).opened, slowDown(300));
  const holder = await workerOn(model.config);
  const other = await workerOn(model.config, { store: holder.store });
  const asked = range(5).map((index) => holder.ask(`task ${index}`));
  await eventually(() => model.refused >= 3);
  asked.push(other.ask('urgent', { priority: 1 }));
  const loadWith = (priority) =>
    holder.store.db.selectFrom('model_loads').select('at').where('priority', '=', priority).executeTakeFirst();
  const { at } = await eventually(() => loadWith(1));
  await eventually(async () => (await loadWith(3))?.at > at + 1_000);
  first.open();
  await eventually(() => model.served.length > 2);
  rest.open();
  await Promise.all(asked);
  expect(model.served[2]).toBe('urgent');
});

test('tasks that wait for a model leave slots to tools, say why they wait, and end at an abort or a deadline', async () => {
  const replies = gate();
  const model = await provider(1, () => replies.opened, slowDown(1_000));
  const agent = defineAgent({ name: 'a', model: model.config, tools: [spy('look')] });
  const { ynuo } = await serve(agent, { workerOptions: { maxConcurrentActivityTaskExecutions: 6 } });
  const start = (more) => ynuo.start({ agent: 'a', goal: 'Hello.', mode: 'direct', ...more });
  const tasks = [await start()];
  await eventually(() => model.running === 1);
  const [aborted, late] = [await start({ priority: 1 }), await start({ priority: 1, limits: { deadline: '3s' } })];
  for (const _ of range(7)) tasks.push(await start());

  const plan = { ...chain({ id: 'look', tool: 'look' }), output: 'Seen.' };
  expect((await (await ynuo.start({ agent: 'a', plan })).result()).status).toBe('done');
  expect((await late.result()).reason.code).toBe('deadline');
  await aborted.abort();
  expect((await aborted.result()).status).toBe('aborted');
  expect(JSON.stringify(await eventsOf(aborted))).toMatch(/waits for its turn|over its rate limit/);
  replies.open();
  for (const task of tasks) expect((await task.result()).status).toBe('done');
});
