import { afterAll, expect, test } from 'vitest';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';
import { chain, eventually, nextWait } from '../support/harness.js';
import { temporalAddress } from '../support/temporal-address.js';
import { config, freePort, metric, projectWith, startWorker, untilHealthy } from './support.js';

const token = 'plainlooking-7f3a9c';
const address = temporalAddress();
const replies = [
  { status: 503, headers: { 'retry-after': '0' } },
  { text: 'Hello.', usage: { input: 100, output: 7 } },
];
const model = await scriptedModel(replies);
const ports = { health: await freePort(), metrics: await freePort() };
const project = projectWith({
  TEMPORAL_ADDRESS: address,
  YNUO_HEALTH_ADDRESS: ports.health,
  YNUO_METRICS_ADDRESS: `localhost:${ports.metrics}`,
  YNUO_LOG_LEVEL: 'Debug',
  MODEL_URL: model.url,
  SHOP_TOKEN: token,
});
const worker = await startWorker(project);
const ynuo = await createClient({ address, taskQueue: worker.taskQueue });
afterAll(async () => {
  project.remove();
  await Promise.all([ynuo.close(), model.close()]);
});

const counted = (name, labels) => metric(ports.metrics, name, labels);

test('each attempt of a call is one JSON line and one count, with its secret masked and its text kept', async () => {
  const message = 'Down\n{"level":"info"}\x1b[2J\u009b\u202e';
  const task = await ynuo.start({ plan: chain({ id: 'look', tool: 'flaky', args: { message } }) });
  expect((await task.result()).output).toBe('a private result');
  await eventually(() => worker.lines().some(({ taskId, state }) => taskId === task.id && state === 'done'));

  const attempts = worker.lines().filter(({ taskId, event }) => taskId === task.id && event === 'tool_result');
  const call = { agent: 'clerk', stepId: 'look', tool: 'flaky', requestId: expect.stringMatching(/.{8}/) };
  expect(attempts).toMatchObject([
    { ...call, level: 'warn', attempt: 1, outcome: 'error', msg: expect.stringContaining(`${message} [SECRET_1]`) },
    { ...call, level: 'info', attempt: 2, outcome: 'ok', durationMs: expect.any(Number) },
  ]);
  expect(Date.parse(attempts[0].time)).toBeLessThanOrEqual(Date.parse(attempts[1].time));
  expect(worker.log()).not.toMatch(new RegExp(`${token}|a private result|taskToken|[\x1b\u009b\u202e]`));
  expect(worker.lines()).toContainEqual(expect.objectContaining({ sdkComponent: 'worker', state: 'RUNNING' }));

  expect(await counted('ynuo_tool_calls', { tool: 'flaky', outcome: 'error' })).toBe(1);
  expect(await counted('ynuo_tool_calls', { tool: 'flaky', outcome: 'ok' })).toBe(1);
  expect(await counted('ynuo_tool_call_duration_bucket', { tool: 'flaky', le: 300_000 })).toBe(2);
  expect(await counted('ynuo_tasks_ended', { agent: 'clerk', status: 'done', kind: 'task' })).toBe(1);
  expect(await counted('temporal_workflow_completed')).toBeGreaterThan(0);
});

test("a model's calls, tokens and cost are counted by role, and its failures apart", async () => {
  const { usage } = await (await ynuo.start({ goal: 'Greet me.', mode: 'react' })).result();
  expect(usage).toMatchObject({ modelCalls: 1, cost: 0.00027 });
  const role = { role: 'executor', model: 'small' };
  expect(await counted('ynuo_model_calls', role)).toBe(1);
  expect(await counted('ynuo_model_call_duration_count', role)).toBe(1);
  expect(await counted('ynuo_model_tokens', { ...role, direction: 'input' })).toBe(100);
  expect(await counted('ynuo_model_tokens', { ...role, direction: 'output' })).toBe(7);
  expect(await counted('ynuo_model_cost_micros', role)).toBe(270);
  expect(await counted('ynuo_model_errors', { model: 'small' })).toBe(1);
});

test('a write whose outcome is unknown is counted once, and so is the abort of its task', async () => {
  const task = await ynuo.start({ plan: chain({ id: 'send', tool: 'fax', args: {} }) });
  expect((await nextWait(task)).kind).toBe('unknown_outcome');
  await task.abort();
  await task.result();
  expect(await counted('ynuo_unknown_outcomes', { tool: 'fax' })).toBe(1);
  expect(await counted('ynuo_tasks_ended', { status: 'aborted' })).toBe(1);
});

test('`ynuo run` stays quiet, and leaves the ports to the worker beside it', async () => {
  const plan = project.write('plan.json', chain({ id: 'look', tool: 'flaky', args: { message: 'Down' } }));
  const { code, stdout, stderr } = await project.ynuo('run', '--config', config, '--plan', plan);
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'a private result\n' });
  expect(stderr).not.toMatch(/"level"|^(warn|info|debug)|Worker state/im);
  await untilHealthy(ports.health);
});

test('a second worker is told that the port is taken', async () => {
  const { code, stderr } = await project.ynuo('worker', '--config', config);
  expect(code).toBe(2);
  expect(stderr).toMatch(/^ynuo: Cannot listen on 127\.0\.0\.1:\d+ .*YNUO_METRICS_ADDRESS.*\n$/);
});

test('a second signal ends a drain at once', async () => {
  await ynuo.start({ plan: chain({ id: 'hold', tool: 'slow_write', args: { file: 'never' } }) });
  await eventually(() => project.has('calls.log'));
  worker.child.kill('SIGTERM');
  await worker.says(/Draining: running calls get 20 s/);
  const again = setInterval(() => worker.child.kill('SIGTERM'), 100);
  const { code } = await worker.ended;
  clearInterval(again);
  expect(code).toBe(143);
});
