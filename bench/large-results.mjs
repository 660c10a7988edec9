// A worker's peak memory while tools return large lists of rows, each of which a second step reads and the task returns.
//
//   npm run bench:results [-- --megabytes 50 --at-once 1,4,8 --personal]
//
// "First" calls are a tool's first with a large result. "Later" calls come after one, so the worker expects their size.
// Each figure is from a new worker process. The store is SQLite, unless YNUO_DATABASE_URL is set.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { createClient } from 'ynuo/client';

const { values } = parseArgs({
  options: {
    megabytes: { type: 'string', default: '50' },
    'at-once': { type: 'string', default: '1,4,8' },
    personal: { type: 'boolean', default: false },
  },
});
const bytes = Number(values.megabytes) * 1e6;
const counts = values['at-once'].split(',').map(Number);
if (!(bytes > 1e6) || !counts.every((count) => Number.isInteger(count) && count > 0)) {
  console.error('--megabytes takes a number above 1, and --at-once whole numbers such as 1,4,8.');
  process.exit(2);
}

const home = mkdtempSync(join(tmpdir(), 'ynuo-bench-'));
const taskQueue = `bench-${randomUUID()}`;
const megabytes = (size) => `${Math.round(size / 1e6)} MB`;

const planFor = (args) => ({
  steps: [
    { id: 'rows', tool: 'rows', args },
    { id: 'check', tool: 'echo', args: { order: '{{steps.rows[0].order}}' } },
  ],
  output: '{{steps.rows}}',
});

async function measure(ynuo, count, calls) {
  const settings = JSON.stringify({ home, taskQueue, personal: values.personal });
  const worker = fork(new URL('support/result-worker.mjs', import.meta.url), [settings], {
    env: { YNUO_LOG_LEVEL: 'error', ...process.env },
  });
  const exited = once(worker, 'exit');
  const died = exited.then(([status, signal]) => Promise.reject(new Error(`The worker died: ${status ?? signal}`)));
  const reply = async () => (await Promise.race([once(worker, 'message'), died]))[0];
  const peak = () => worker.send('peak') && reply();
  const run = async (args) => {
    const task = await ynuo.start({ agent: 'reader', plan: planFor(args) });
    const result = await Promise.race([task.result(), died]);
    if (result.status !== 'done') throw new Error(`A task ended as ${result.status}: ${result.reason?.message}`);
  };
  try {
    await reply();
    await run({ bytes: 1, seed: 0 });
    const before = await peak();
    if (calls === 'later') await run({ bytes, seed: count });
    const startedAt = performance.now();
    await Promise.all(Array.from({ length: count }, (_, seed) => run({ bytes, seed })));
    const seconds = ((performance.now() - startedAt) / 1_000).toFixed(1);
    console.log(`| ${count} | ${calls} | ${megabytes(before)} | ${megabytes(await peak())} | ${seconds} s |`);
  } finally {
    worker.kill('SIGKILL');
    await exited;
  }
}

const ynuo = await createClient({ home, taskQueue });
try {
  console.log(
    `| Results of ${megabytes(bytes)} at once | Calls | Peak RSS after a small task | Peak RSS | Time |\n| --- | --- | --- | --- | --- |`,
  );
  for (const count of counts) {
    for (const calls of count > 1 ? ['first', 'later'] : ['first']) await measure(ynuo, count, calls);
  }
} finally {
  await ynuo.close();
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
