import { expect, onTestFinished, test } from 'vitest';
import { step } from '../cli/project.js';
import { connect, eventsOf, eventually } from '../support/harness.js';
import { temporalAddress } from '../support/temporal-address.js';
import { freePort, health, projectWith, startWorker, untilHealthy } from './support.js';

test('at SIGTERM a worker takes no more work, lets calls finish, never cuts a write off, and exits with 0', async () => {
  const port = await freePort();
  const project = projectWith({
    TEMPORAL_ADDRESS: temporalAddress(),
    YNUO_HEALTH_ADDRESS: `127.0.0.1:${port}`,
    YNUO_DRAIN_TIMEOUT: '4s',
  });
  onTestFinished(project.remove);
  const { ynuo, taskQueue } = await connect();
  const first = await startWorker(project, { taskQueue });
  await untilHealthy(port);
  const steps = [
    step('short', 'slow_read', { file: 'short' }),
    step('long', 'slow_read', { file: 'long' }),
    step('write', 'slow_write', { file: 'write' }),
    step('next', 'echo', { value: 1 }, ['short']),
  ];
  const task = await ynuo.start({ plan: { steps } });
  await eventually(() => project.has('calls.log') && project.calls().length === 3);

  first.child.kill('SIGTERM');
  await eventually(async () => (await health(port))[0] === 503);
  project.write('short', '');
  // By now the drain's time, and with it the worker's liveness, has passed.
  await eventually(() => project.calls().includes('long stopped'));
  expect(await health(port)).toEqual([503, 'draining']);
  project.write('write', '');
  expect((await first.ended).code).toBe(0);
  const ended = first.lines().filter(({ event }) => event === 'tool_result');
  expect(ended.map(({ stepId, outcome }) => `${stepId} ${outcome}`)).toEqual([
    'short ok',
    'long cancelled',
    'write ok',
  ]);
  expect(first.lines().at(-1).msg).toBe('Stopped.');

  project.write('long', '');
  await startWorker(project, { taskQueue });
  expect(await task.result()).toMatchObject({ status: 'done', effects: [{ status: 'applied' }] });
  expect(project.calls().sort()).toEqual([
    'long started',
    'long started',
    'long stopped',
    'short started',
    'write started',
  ]);
  expect((await eventsOf(task)).filter(({ data }) => data?.outcome === 'lost')).toEqual([]);
});
