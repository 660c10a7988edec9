// A query that waits for a worker gets the history as it is when one polls. So that worker sees events before the
// workflow task that they belong to, in other groups than a replay has, and under the clock of the task before.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import {
  chain,
  connect,
  eventsOf,
  eventually,
  expectRunsThatReplay,
  modelByRole,
  nextWait,
  untilIdle,
} from '../support/harness.js';
import { onePartition, startTemporal } from '../support/temporal-server.js';
import { gate, spy, writeSpy } from '../support/tools.js';

let server = null;
beforeAll(async () => {
  server = await startTemporal({ settings: onePartition });
});
afterAll(() => server.stop());

const many = (count, make) => Promise.all(Array.from({ length: count }, make));
const idsOf = (tasks) => tasks.map(({ id }) => id);
const resultsOf = (tasks) => Promise.all(tasks.map((task) => task.result()));

/** Returns once the queries are waiting in Temporal. */
async function sendQueries(temporal, tasks) {
  const answers = Promise.all(tasks.map(({ id }) => temporal.workflow.getHandle(id).query('status')));
  answers.catch(() => {});
  await sleep(500);
  return { answers };
}

test('events that arrive behind a query, while no worker is up, wait for their workflow task', async () => {
  const { ynuo, temporal, startWorker } = await connect(server);
  const agent = defineAgent({ name: 'a' });
  const first = await startWorker(agent);
  const task = await ynuo.start({ agent: 'a', plan: chain({ id: 'ask', wait: { question: 'Go on?' } }) });
  const { id } = await nextWait(task);
  await untilIdle(temporal, task.id);
  await first.shutdown();
  const { answers } = await sendQueries(temporal, [task]);
  await temporal.workflow.getHandle(task.id).signal('answer', { id, value: 'yes' });
  const restartedAt = Date.now();
  await startWorker(agent);
  await answers;
  expect((await task.result()).output).toBe('yes');
  // Under the clock of the last workflow task, the answer would have been logged before the worker came back.
  const logged = (await eventsOf(task)).filter(({ at }) => Date.parse(at) >= restartedAt);
  expect(logged.map(({ type }) => type)).toContain('answered');
});

/** Tasks that waited for their first event when the worker stopped, and have since had a query and that event. */
async function emittedBehindQueries(count, events) {
  const setting = await connect(server);
  const { ynuo, temporal, startWorker } = setting;
  const note = writeSpy('note');
  const agent = defineAgent({ name: 'a', tools: [note] });
  const steps = events.flatMap((event) => [
    { id: event, wait: { event, timeout: '1h' } },
    { id: `note_${event}`, tool: 'note', args: { value: `{{steps.${event}}}` } },
  ]);
  const first = await startWorker(agent);
  const tasks = await many(count, () => ynuo.start({ agent: 'a', plan: chain(...steps) }));
  for (const { id } of tasks) await untilIdle(temporal, id);
  await first.shutdown();
  const { answers } = await sendQueries(temporal, tasks);
  for (const task of tasks) await task.emit(events[0], task.id);
  return { ...setting, agent, note, tasks, answers };
}

test('tasks that get a query and then their event, while no worker is up, all go on', async () => {
  const { temporal, startWorker, agent, note, tasks, answers } = await emittedBehindQueries(24, ['paid']);
  await startWorker(agent);
  await answers;
  expect((await resultsOf(tasks)).map(({ output }) => output?.value)).toEqual(idsOf(tasks));
  expect(note.calls).toHaveLength(24);
  await expectRunsThatReplay(temporal, ...idsOf(tasks));
});

test('so they do behind a backlog, with one more signal and another restart', async () => {
  const setting = await emittedBehindQueries(12, ['paid', 'packed', 'sent']);
  const { ynuo, temporal, startWorker, agent, note, tasks, answers } = setting;
  const others = await many(150, () => ynuo.start({ agent: 'a', plan: chain({ id: 'wait', wait: '1h' }) }));
  const second = await startWorker(agent);
  await Promise.all(
    tasks.map(async (task, n) => {
      if (n % 2) await answers;
      await task.emit('packed', 'box');
    }),
  );
  await eventually(() => note.calls.length === 24);
  await second.shutdown();
  await startWorker(agent);
  for (const task of tasks) await task.emit('sent', task.id);
  expect((await resultsOf(tasks)).map(({ output }) => output?.value)).toEqual(idsOf(tasks));
  expect(note.calls).toHaveLength(36);
  await expectRunsThatReplay(temporal, ...idsOf([...tasks, ...others.slice(0, 3)]));
});

test('a message after a deploy, during the model call of a ReAct step, leaves a history that replays', async () => {
  const { ynuo, temporal, startWorker } = await connect(server);
  const [deployed, told] = [gate(), gate()];
  const model = await modelByRole({
    async text({ text, body }) {
      if (text.includes('In blue.')) return 'Blue.';
      await (body.messages.some(({ role }) => role === 'tool') ? told : deployed).opened;
      return { toolCalls: [{ name: 'look' }] };
    },
  });
  const agent = defineAgent({ name: 'a', tools: [spy('look')], model: model.config });
  const first = await startWorker(agent, { drainTimeout: '1m' });
  const tasks = await many(20, () => ynuo.start({ agent: 'a', goal: 'Paint it.', mode: 'react' }));
  await eventually(() => model.asked.text?.length === 20);
  const stopping = first.shutdown();
  await sleep(500);
  const { answers } = await sendQueries(temporal, tasks.slice(10));
  deployed.open();
  await stopping;
  const sent = Promise.all(
    tasks.map(({ id }) => temporal.workflow.getHandle(id).executeUpdate('message', { args: [{ text: 'In blue.' }] })),
  );
  await startWorker(agent);
  await Promise.all([answers, sent]);
  told.open();
  expect((await resultsOf(tasks)).map(({ output }) => output)).toEqual(Array(20).fill('Blue.'));
  await expectRunsThatReplay(temporal, ...idsOf(tasks));
});

/** Options for a worker that polls for one query or workflow task, and for no other until `open`. */
function onePollFirst() {
  const { open, opened } = gate();
  onTestFinished(open);
  let polls = 0;
  const slots = { type: 'fixed-size', numSlots: 10 };
  const workflowTaskSlotSupplier = {
    type: 'custom',
    reserveSlot: async ({ isSticky }) => (isSticky || polls++ === 0 ? {} : opened.then(() => ({}))),
    tryReserveSlot: () => null,
    markSlotUsed() {},
    releaseSlot() {},
  };
  const tuner = {
    workflowTaskSlotSupplier,
    activityTaskSlotSupplier: slots,
    localActivityTaskSlotSupplier: slots,
    nexusTaskSlotSupplier: slots,
  };
  return { open, workerOptions: { tuner } };
}

// The second fails without `outsideSequence`, and the third without `answerUpdatesLast`.
test.each([
  ['result', 'signal'],
  ['signal', 'result'],
  ['result', 'update'],
])('a %s that a query brought in early, and the %s of its workflow task, replay', async (early, late) => {
  const { ynuo, temporal, startWorker } = await connect(server);
  const written = gate();
  const [slow, next] = [writeSpy('slow', { timeout: '1m', run: () => written.opened }), writeSpy('next')];
  const agent = defineAgent({ name: 'a', tools: [slow, next] });
  const steps = [
    ...chain({ id: 'slow', tool: 'slow' }, { id: 'next', tool: 'next' }).steps,
    { id: 'go', wait: { event: 'go' } },
  ];
  const first = await startWorker(agent);
  const task = await ynuo.start({ agent: 'a', plan: { steps } });
  const handle = temporal.workflow.getHandle(task.id);
  // Until a run has had a signal in a real workflow task, the SDK hands signals over in a group of their own.
  await handle.signal('event', { name: 'other' });
  await eventually(async () => {
    const { raw } = await handle.describe();
    return slow.calls.length && raw.pendingActivities.length === 1 && !raw.pendingWorkflowTask;
  });
  // It polls no more, and stops once its write has ended.
  const stopping = first.shutdown();
  await sleep(500);
  const args = [{ name: 'go' }];
  const send = {
    result: () => Promise.all([written.open(), stopping]),
    signal: () => handle.signal('event', ...args),
    // Temporal acknowledges an update only through a worker.
    update: () => Promise.race([handle.executeUpdate('event', { args }), sleep(500)]),
  };

  const { answers } = await sendQueries(temporal, [task]);
  await send[early]();
  const { open, workerOptions } = onePollFirst();
  await startWorker(agent, { workerOptions });
  const [{ steps: seen }] = await answers;
  if (early === 'result') expect(seen[0].status).toBe('completed');
  await send[late]();
  expect((await handle.describe()).raw.pendingWorkflowTask.startedTime).toBeNull();
  open();

  expect((await task.result()).status).toBe('done');
  expect([slow.calls.length, next.calls.length]).toEqual([1, 1]);
  const [{ history }] = await expectRunsThatReplay(temporal, task.id);
  expect(history.events.filter((event) => event.workflowTaskFailedEventAttributes)).toEqual([]);
});
