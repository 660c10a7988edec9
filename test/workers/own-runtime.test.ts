import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { createActivities, createWorker } from 'ynuo/worker';
import { workflowBundle } from '../../dist/workers/temporal-options.js';
import { temporalAddress } from '../support/temporal-address.js';
import { spy } from '../support/tools.js';
import { freePort, metric } from './support.js';

const { DefaultLogger, NativeConnection, Runtime, Worker } = createRequire(import.meta.url)('@temporalio/worker');

const port = await freePort();
const entries = [];
Runtime.install({
  logger: new DefaultLogger('INFO', (entry) => entries.push(entry)),
  telemetryOptions: { metrics: { prometheus: { bindAddress: `127.0.0.1:${port}` } } },
});

test("a user's own Runtime stays, even between workers, and gets Ynuo's logs and metrics", async () => {
  const home = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const place = { address: temporalAddress(), taskQueue: home, home };
  const agents = [defineAgent({ name: 'a', tools: [spy('echo')] })];
  await (await createWorker({ agents, ...place })).shutdown();

  const worker = await createWorker({ agents, ...place, metricsAddress: String(await freePort()) });
  const ynuo = await createClient(place);
  onTestFinished(() => ynuo.close());
  await worker.runUntil(async () => {
    await (await ynuo.start({ plan: { steps: [{ id: 'say', tool: 'echo', args: {} }] } })).result();
    expect(await metric(port, 'ynuo_tool_calls', { tool: 'echo', outcome: 'ok' })).toBe(1);
  });
  expect(entries.filter(({ meta }) => meta?.event === 'tool_result')).toMatchObject([
    { level: 'INFO', meta: { stepId: 'say', tool: 'echo' } },
  ]);
  expect(entries.filter(({ level }) => level === 'WARN').map(({ message }) => message)).toContainEqual(
    expect.stringContaining('metricsAddress is ignored'),
  );
});

test("a user's own worker reports the gauges from its first activity until it is closed", async () => {
  const home = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const [address, taskQueue] = [temporalAddress(), home];
  const agents = [defineAgent({ name: 'own', tools: [spy('sign', { approval: true })] })];
  const activities = createActivities({ agents, taskQueue, home });
  const connection = await NativeConnection.connect({ address });
  onTestFinished(() => connection.close());
  const worker = await Worker.create({ connection, taskQueue, activities, workflowBundle: await workflowBundle() });
  const ynuo = await createClient({ address, taskQueue, home });
  onTestFinished(() => ynuo.close());
  const open = () => metric(port, 'ynuo_open_tasks', { agent: 'own', state: 'waiting_input' });
  await worker.runUntil(async () => {
    await ynuo.start({ plan: { steps: [{ id: 'sign', tool: 'sign', args: {} }] } });
    await expect.poll(open, { timeout: 60_000 }).toBe(1);
  });
  await activities.close();
  expect(await open()).toBe(0);
});
