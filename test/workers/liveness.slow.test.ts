import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createActivities } from 'ynuo/worker';
import { chain, connect, eventsOf, eventually, historiesOf, nextWait, startTask } from '../support/harness.js';
import { gate, spy, writeSpy } from '../support/tools.js';
import { spawnWorker } from '../support/worker-process.js';

test.each(['30', '100ms', 'soon', 0])('the liveness %j is refused', (liveness) => {
  const agents = [defineAgent({ name: 'a' })];
  expect(() => createActivities({ agents, liveness })).toThrow(/liveness is .* from 1s to 1h/);
});

test('while another process locks the store, a live worker keeps its writes', async () => {
  const { open, opened } = gate();
  const pay = writeSpy('pay', { timeout: '1m', run: () => opened });
  const steps = Array.from({ length: 8 }, (_, n) => ({ id: `s${n}`, tool: 'pay', args: { n } }));
  const attempts = [];
  const interceptors = { activity: [({ info }) => void attempts.push(info.attempt) ?? {}] };
  const request = { plan: { steps }, limits: { maxParallelTools: 8 } };
  const { task, home } = await startTask({ tools: [pay] }, request, { workerOptions: { interceptors } });
  await eventually(() => pay.calls.length === 8);
  const script = `const db = new (require('@photostructure/sqlite').DatabaseSync)(process.argv[1], { timeout: 9000 });
    db.exec('begin immediate'); console.log('locked'); setTimeout(() => db.close(), 7000);`;
  const locker = spawn(process.execPath, ['-e', script, join(home, 'ynuo.db')]);
  onTestFinished(() => void locker.kill());
  await once(locker.stdout, 'data');
  open('paid');
  expect((await task.result()).status).toBe('done');
  const outcomes = (await eventsOf(task)).filter(({ type }) => type === 'tool_result').map(({ data }) => data.outcome);
  expect([pay.calls.length, outcomes, Math.max(...attempts)]).toEqual([8, Array(8).fill('ok'), 1]);
});

test('an approval waits for a worker that is busy for longer than a missing one is waited for', async () => {
  const { ynuo, address, home, taskQueue } = await connect();
  await spawnWorker({ config: fileURLToPath(new URL('busy.config.mjs', import.meta.url)), address, home, taskQueue });
  const task = await ynuo.start({ plan: chain({ id: 'a', tool: 'pay' }) });
  const { id } = await nextWait(task);
  const marker = join(home, 'computing');
  await ynuo.start({ plan: chain({ id: 'a', tool: 'compute', args: { marker } }) });
  await eventually(() => existsSync(marker));
  await task.approve(id);
  expect((await task.result()).output).toBe('paid');
});

test("a principal's tasks, and the messages that start them, share a fairness key that doesn't name them", async () => {
  const { ynuo, temporal, startWorker } = await connect();
  await startWorker(defineAgent({ name: 'a', tools: [spy('echo')] }));
  const keyOf = async (task) => {
    await task.result();
    const [{ events }] = await historiesOf(temporal, task.id);
    return events[0].workflowExecutionStartedEventAttributes.priority.fairnessKey;
  };
  const start = (id) => ynuo.start({ plan: chain({ id: 'a', tool: 'echo' }), principal: { id } });
  const long = 'acme'.repeat(50);
  const sent = await ynuo.send({ session: 's', principal: { id: long }, text: 'Hello' });
  const [message, same, other] = await Promise.all([sent, await start(long), await start('other')].map(keyOf));
  expect([message === same, same === other, same]).toEqual([true, false, expect.stringMatching(/^[0-9a-f]{32}$/)]);
});
