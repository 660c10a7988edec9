import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { createActivities } from 'ynuo/worker';
import {
  chain,
  connect,
  eventsOf,
  eventually,
  historiesOf,
  nextWait,
  runTask,
  serve,
  startTask,
} from '../support/harness.js';
import { refusing, spy } from '../support/tools.js';

const plan = chain({ id: 'only', tool: 'echo', args: { n: 1 } });
const asking = chain({ id: 'ask', wait: { question: 'Go on?' } });

test('a plain Temporal client can start, query and read a task, and finds a failed result in the details', async () => {
  const { temporal, taskQueue } = await serve(
    defineAgent({ name: 'a', tools: [spy('echo'), spy('bad', { run: refusing('No.') })] }),
  );
  const start = (workflowId, request) =>
    temporal.workflow.start('agentTask', { workflowId: `${taskQueue}-${workflowId}`, taskQueue, args: [request] });
  const good = await start('good', { agent: 'a', plan, goal: null, limits: null });
  expect(await good.result()).toMatchObject({ taskId: good.workflowId, status: 'done', output: { n: 1 } });
  expect(await good.query('status')).toMatchObject({
    state: 'done',
    steps: [{ id: 'only', status: 'completed' }],
    waitingFor: [],
  });

  const cases = [
    [{ agent: 'a', plan: chain({ id: 'x', tool: 'bad' }) }, 'tool_failed'],
    [{ agent: 'nobody', plan }, 'unknown_agent'],
    [{ agent: 'a', goal: 'There is no model' }, 'no_model'],
    [{ agent: 'a', gaol: 'typo' }, 'invalid_request'],
    ['just text', 'invalid_request'],
    [undefined, 'invalid_request'],
  ];
  for (const [index, [request, code]] of cases.entries()) {
    const failure = await (await start(index, request)).result().catch((error) => error.cause);
    expect(failure.details[0]).toMatchObject({ status: 'failed', reason: { code } });
  }
});

test('starting an ID again gives the same task, unless the request or principal differs', async () => {
  const echo = spy('echo');
  const request = { plan, principal: { id: 'ana' } };
  const { ynuo, task, result } = await runTask({ tools: [echo] }, request);
  const again = await ynuo.start({ principal: { id: 'ana' }, plan, agent: 'a', id: task.id });
  expect(await again.result()).toEqual(result);
  expect(echo.calls).toHaveLength(1);
  for (const change of [{ principal: { id: 'bo' } }, { goal: 'Other' }]) {
    await expect(ynuo.start({ agent: 'a', ...request, ...change, id: task.id })).rejects.toMatchObject({
      code: 'id_in_use',
    });
  }
});

test("a caller's limits can lower the agent's, and not raise them", async () => {
  const { ynuo } = await serve(defineAgent({ name: 'a', limits: { deadline: '1s' } }));
  const task = await ynuo.start({ plan: asking, limits: { deadline: '1h' } });
  expect((await task.result()).reason.code).toBe('deadline');
});

test('a task that no worker polls for says so, and goes on when one comes', async () => {
  const { ynuo, startWorker } = await connect();
  const task = await ynuo.start({ plan });
  expect(await task.status()).toMatchObject({ state: 'created', warning: { code: 'no_worker' } });
  await expect(task.pause()).rejects.toMatchObject({ code: 'no_worker' });
  const warnings = [];
  const onWarning = (warning) =>
    warnings.push(warning.code) && startWorker(defineAgent({ name: 'a', tools: [spy('echo')] }));
  expect((await task.result({ onWarning })).status).toBe('done');
  expect(warnings).toEqual(['no_worker']);
});

test('a task that is aborted before any worker has seen it ends without running', async () => {
  const { ynuo, startWorker } = await connect();
  const echo = spy('echo');
  const task = await ynuo.start({ plan });
  await task.abort();
  await startWorker(defineAgent({ name: 'a', tools: [echo] }));
  expect([(await task.result()).status, await eventsOf(task), echo.calls]).toEqual(['aborted', [], []]);
});

test("result's signal stops the waiting and not the task, which `list` shows as waiting", async () => {
  const { task, ynuo, taskQueue } = await startTask({}, { plan: asking, goal: 'Ask me' });
  const { id } = await nextWait(task);
  await expect(task.result({ signal: AbortSignal.timeout(100) })).rejects.toMatchObject({ name: 'TimeoutError' });
  await expect
    .poll(async () => (await ynuo.list({ open: true, taskQueue })[Symbol.asyncIterator]().next()).value, {
      timeout: 30_000,
    })
    .toMatchObject({ id: task.id, agent: 'a', goal: 'Ask me', state: 'waiting_input' });
  await task.answer(id, false);
  expect((await task.result()).output).toBe(false);
});

test('an unknown task, a bad request and a dead address each give one clear error', async () => {
  const { ynuo } = await connect();
  await expect(ynuo.task('no-such-task').result()).rejects.toMatchObject({ code: 'unknown_task' });
  await expect(ynuo.start({ agent: 'a' })).rejects.toMatchObject({ code: 'invalid_request' });
  await expect(createClient({ address: 'not an address' })).rejects.toMatchObject({ name: 'YnuoError' });
});

test('with a payload codec, nothing of a goal or an answer is in the history in the clear', async () => {
  const flip = (bytes) => Uint8Array.from(bytes, (byte) => byte ^ 0x5a);
  const turn = async (payloads) => payloads.map(({ metadata, data }) => ({ metadata, data: flip(data ?? []) }));
  const dataConverter = { payloadCodecs: [{ encode: turn, decode: turn }] };
  const { task, temporal, ynuo, taskQueue } = await startTask(
    {},
    { plan: asking, goal: 'confidential goal' },
    { dataConverter },
  );
  await task.answer((await nextWait(task)).id, 'confidential answer');
  expect((await task.result()).output).toBe('confidential answer');
  const [history] = await historiesOf(temporal, task.id);
  expect(Buffer.from(history.constructor.encode(history).finish()).includes('confidential')).toBe(false);

  const listedBy = async (client) => (await client.list({ taskQueue })[Symbol.asyncIterator]().next()).value;
  await eventually(() => listedBy(ynuo));
  expect(await listedBy(ynuo)).toMatchObject({ id: task.id, goal: 'confidential goal' });
  expect(await listedBy((await connect()).ynuo)).toMatchObject({ id: task.id, goal: undefined });
});

test("a user's own worker and workflow can run a task as a child", async () => {
  const { temporal, address, taskQueue, home } = await connect();
  const connection = await NativeConnection.connect({ address });
  const activities = createActivities({ agents: [defineAgent({ name: 'a', tools: [spy('echo')] })], home });
  onTestFinished(() => activities.close().then(() => connection.close()));
  const workflowsPath = fileURLToPath(new URL('./own-workflows.js', import.meta.url));
  const worker = await Worker.create({ connection, taskQueue, workflowsPath, activities: { ...activities } });
  const output = await worker.runUntil(
    temporal.workflow.execute('outer', { workflowId: taskQueue, taskQueue, args: [plan] }),
  );
  expect(output).toEqual({ n: 1 });
});

test('the client loads no worker, model or store code', async () => {
  const hook = `export async function load(url, context, next) { if (/temporalio.(worker|core-bridge)|openai|kysely|sqlite|dist.(workers|model|store|activities)/.test(url)) throw new Error(url); return next(url, context); }`;
  const script = `(await import('node:module')).register('data:text/javascript,' + encodeURIComponent(process.argv[1])); await import(process.argv[2]);`;
  const load = (entry) => promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, hook, entry]);
  await load('ynuo/client');
  await expect(load('ynuo/worker')).rejects.toThrow(/workers/);
});
