import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { createWorker } from 'ynuo/worker';
import { spy } from '../support/tools.js';
import { freePort, metric } from './support.js';

const { DefaultLogger, Runtime } = createRequire(import.meta.url)('@temporalio/worker');

test("a user's own Runtime stays, even between workers, and gets Ynuo's logs and metrics", async () => {
  const port = await freePort();
  const entries = [];
  Runtime.install({
    logger: new DefaultLogger('INFO', (entry) => entries.push(entry)),
    telemetryOptions: { metrics: { prometheus: { bindAddress: `127.0.0.1:${port}` } } },
  });
  const home = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const place = { address: inject('temporalAddress'), taskQueue: home, home };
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
