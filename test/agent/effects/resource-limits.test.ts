import { expect, test } from 'vitest';
import { loadAgents } from '../../../src/define/agents/load-agent.js';
import { eventually, serve } from '../../support/harness.js';
import { taskContextFor } from '../../support/task-context.js';
import { gate, writeSpy } from '../../support/tools.js';
import { call } from './support.js';

const printing = (name, limit, options = {}) => writeSpy(name, { resource: { name: 'printer', limit }, ...options });

test('a worker refuses tools that state different limits for one resource, and names both', async () => {
  const agents = (limit) => [
    { name: 'desk', tools: [printing('print', 1)] },
    { name: 'office', tools: [printing('copy', limit)] },
  ];
  await expect(loadAgents(agents(5), { taskQueue: 'ynuo' })).rejects.toMatchObject({
    code: 'invalid_agent',
    message: expect.stringMatching(/"printer" has the limit 1 in the tool "print" .* and 5 in the tool "copy"/),
  });
  expect((await loadAgents(agents(1), { taskQueue: 'ynuo' })).size).toBe(2);
});

test('a call that the ledger holds back is put off, at no cost to its retries', async () => {
  const finished = gate();
  const print = printing('print', 1, { retries: 0, run: () => finished.opened });
  const task = await taskContextFor({ name: 'desk', tools: [print] });
  const first = call(task, 'print', { id: 'first' });
  await eventually(() => print.calls.length === 1);
  for (let tries = 0; tries < 3; tries += 1)
    await expect(call(task, 'print', { id: 'second' })).rejects.toMatchObject({ name: 'RetryLater' });
  finished.open();
  await first;
  expect(await call(task, 'print', { id: 'second' })).toMatchObject({ kind: 'ok' });
  expect(print.calls.map(({ attempt }) => attempt)).toEqual([1, 1]);
});

test("the limit holds when the resource's workflow is terminated under a running call", async () => {
  const finished = gate();
  const name = crypto.randomUUID();
  const print = writeSpy('print', {
    resource: { name, limit: 1 },
    retries: 0,
    timeout: '5m',
    run: () => finished.opened,
  });
  const { ynuo, temporal } = await serve({ name: 'desk', tools: [print] });
  const start = () => ynuo.start({ plan: { steps: [{ id: 'print', tool: 'print' }] } });
  const first = await start();
  await eventually(() => print.calls.length === 1);
  await temporal.workflow.getHandle(`ynuo-resource:${name}`).terminate();
  const second = await start();
  const isHeldBack = async () => {
    const { raw } = await temporal.workflow.getHandle(second.id).describe();
    return raw.pendingActivities.some(({ lastFailure }) => /waits for other calls/.test(lastFailure?.message));
  };
  await eventually(async () => print.calls.length > 1 || (await isHeldBack()));
  expect(print.calls).toHaveLength(1);
  finished.open();
  expect([(await first.result()).status, (await second.result()).status]).toEqual(['done', 'done']);
});
