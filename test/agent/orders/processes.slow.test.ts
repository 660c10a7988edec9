import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { connect, eventually, modelByRole } from '../../support/harness.js';
import { gate, writeSpy } from '../../support/tools.js';
import { spawnWorker } from '../../support/worker-process.js';

test("no order runs twice when the controller's worker is killed with orders open", async () => {
  const { ynuo, address, home, taskQueue, startWorker } = await connect();
  const held = gate();
  const file = writeSpy('file', { timeout: '2m', run: ({ n }) => held.opened.then(() => n) });
  const clerk = defineAgent({
    name: 'clerk',
    tools: [file],
    templates: { job: { steps: [{ id: 'file', tool: 'file', args: '{{inputs}}' }] } },
  });
  await startWorker(clerk, { taskQueue: `${taskQueue}-clerk` });
  const controller = {
    config: resolve('test/agent/orders/controller.mjs'),
    address,
    home,
    taskQueue,
    env: { CLERK_QUEUE: `${taskQueue}-clerk` },
  };
  const first = await spawnWorker(controller);

  const steps = [
    {
      id: 'orders',
      agent: 'clerk',
      template: 'job',
      instruction: 'File it.',
      forEach: [1, 2, 3, 4],
      inputs: { n: '{{item}}' },
    },
  ];
  const task = await ynuo.start({ agent: 'controller', plan: { steps }, limits: { maxParallelAgents: 3 } });
  await eventually(() => file.calls.length === 3);
  await first.kill();
  held.open();
  await Promise.all(file.calls.map(({ taskId }) => ynuo.task(taskId).result()));
  await spawnWorker(controller);

  expect((await task.result()).output).toEqual([1, 2, 3, 4]);
  expect(file.calls.map(({ args }) => args.n).sort()).toEqual([1, 2, 3, 4]);
  expect((await task.status()).orders).toHaveLength(4);
});

test('the example team researches its sources in parallel, in worker processes, and writes a report', async () => {
  const { address, home } = await connect();
  const reading = new Set();
  const model = await modelByRole({
    observation: { verdict: 'pass' },
    async text({ text, toolNames, body }) {
      const products = ['Quillow', 'Fernpad', 'Marrowby'].filter((name) => text.includes(name));
      if (!toolNames.includes('web_collect')) return `A report on ${products.join(', ')}`;
      if (body.messages.at(-1).role === 'tool') return `Notes on ${products[0]}`;
      const [url] = /http:\/\/127[\w.:/]+\w/.exec(text);
      reading.add(url);
      await eventually(() => reading.size === 3);
      return { toolCalls: [{ name: 'web_collect', args: { url } }] };
    },
  });
  const env = {
    ...process.env,
    TEMPORAL_ADDRESS: address,
    YNUO_HOME: home,
    OPENAI_BASE_URL: model.url,
    YNUO_MODEL: 'scripted',
  };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [resolve('examples/team/main.mjs')], {
    env,
    cwd: home,
  });
  expect(stdout).toBe('A report on Quillow, Fernpad, Marrowby\n\nverified\n');
  expect(stderr).toContain('report: writer done');
});
