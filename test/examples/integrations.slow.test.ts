import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import billing from '../../examples/http-backend/ynuo.config.js';
import books from '../../examples/schedule/ynuo.config.js';
import { connect, eventsOf, eventually, serve } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';

// The examples name their queues, which other tests' commands may poll on the shared server.
const { address, stop } = await startTemporal();
afterAll(stop);

/** Runs an example as `npx jiti` does. */
function launch(file, env = {}) {
  const child = spawn(process.execPath, ['node_modules/.bin/jiti', `examples/${file}`], {
    env: { ...process.env, TEMPORAL_ADDRESS: address, ...env },
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  const ended = once(child, 'close').then(([code]) => ({ code, output }));
  onTestFinished(() => child.kill('SIGKILL') && ended);
  const says = (pattern) =>
    eventually(() => {
      if (!pattern.test(output)) expect(child.exitCode, output).toBeNull();
      return output.match(pattern);
    }, 100_000);
  return { child, ended, says };
}

async function startBackend() {
  const API_TOKENS = JSON.stringify({ 'key-n': 'north', 'key-s': 'south' });
  const [origin] = await launch('http-backend/server.ts', { PORT: '0', API_TOKENS }).says(/http:\S+/);
  return (token) =>
    (method, path, headers = {}) =>
      fetch(`${origin}/payments/${path}`, { method, headers: { authorization: `Bearer ${token}`, ...headers } });
}

async function messagesOf(response, count = Infinity) {
  const messages = [];
  for await (const message of response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())) {
    if (messages.push(message) === count) break;
  }
  return messages;
}

test("the HTTP backend starts, follows and approves a tenant's task, which no other tenant can reach", async () => {
  const [as, { ynuo }] = await Promise.all([startBackend(), serve(billing, { address, taskQueue: 'ynuo' })]);
  const [north, south, stranger] = ['key-n', 'key-s', 'key-x'].map(as);
  const statusOf = async (tenant) => (await tenant('GET', 'inv-1')).json();
  const approvalOf = async (tenant) =>
    `inv-1/approvals/${encodeURIComponent(await eventually(async () => (await statusOf(tenant)).waitingFor[0]?.id))}`;

  expect((await north('PUT', 'inv-1')).status).toBe(202);
  expect((await north('PUT', 'inv-1')).status).toBe(202);
  const approval = await approvalOf(north);
  const before = await messagesOf(await north('GET', 'inv-1/events'), 2);

  for (const [method, path] of [
    ['GET', 'inv-1'],
    ['GET', 'north:inv-1'],
    ['GET', 'inv-1/events'],
    ['POST', approval],
  ]) {
    expect([(await south(method, path)).status, (await stranger(method, path)).status], path).toEqual([404, 401]);
  }
  // An invoice of the same number is another task, and the first one's approval settles nothing through it.
  await south('PUT', 'inv-1');
  await approvalOf(south);
  expect((await south('POST', approval)).status).toBe(409);
  expect([(await statusOf(north)).state, (await statusOf(south)).state]).toEqual(['waiting_input', 'waiting_input']);

  expect((await north('GET', 'inv-1/events', { 'last-event-id': 'x' })).status).toBe(400);
  const resumed = await north('GET', 'inv-1/events', { 'last-event-id': before[1].id });
  expect((await north('POST', approval)).status).toBe(200);
  const after = await messagesOf(resumed);
  const result = after.pop();
  expect(result.event).toBe('result');
  expect(JSON.parse(result.data)).toMatchObject({ status: 'done', output: { paid: 'inv-1', account: 'north' } });
  const logged = await eventsOf(ynuo.task('north:inv-1'));
  expect([...before, ...after].map(({ id }) => Number(id))).toEqual(logged.map(({ position }) => position));
  expect((await statusOf(south)).state).toBe('waiting_input');
});

test("a user's worker runs a task inside its own workflow, hears of its failure, and stops cleanly", async () => {
  const { temporal, home } = await connect({ address });
  const worker = launch('own-worker/worker.ts', { YNUO_HOME: home });
  await worker.says(/RUNNING/);
  const returnOrder = (id) =>
    temporal.workflow.execute('returnOrder', { workflowId: `return-${id}`, taskQueue: 'orders', args: [id] });
  expect(await Promise.all(['1042', 'none'].map(returnOrder))).toEqual([
    'Order 1042 is refunded.',
    'No refund was made (tool_failed).',
  ]);
  worker.child.kill('SIGTERM');
  expect(await worker.ended).toMatchObject({ code: 0 });
});

test('a Temporal Schedule starts a task that the client can read, and is created once', async () => {
  const { ynuo, temporal } = await serve(books, { address, taskQueue: 'ynuo' });
  expect(await launch('schedule/create.ts').ended).toMatchObject({ code: 0 });
  const schedule = temporal.schedule.getHandle('close-books');
  const { action } = await eventually(async () => (await schedule.describe()).info.recentActions[0]);
  expect(await ynuo.task(action.workflow.workflowId).result()).toMatchObject({
    status: 'done',
    output: { closedUntil: expect.stringMatching(/^\d{4}-\d\d-\d\dT/) },
  });
  expect((await schedule.describe()).info.nextActionTimes[0].toISOString()).toContain('T02:00:00');
  expect(await launch('schedule/create.ts').ended).toEqual({ code: 0, output: 'The schedule exists already.\n' });
});
