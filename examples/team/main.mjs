// node examples/team/main.mjs [URL ...]
// Starts a worker process for each executor, then gives the controller a task. It needs a model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import dotenv from 'dotenv';
import { createClient } from 'ynuo/client';
import { products } from '../compare/products.mjs';
import { serveSite } from '../compare/site.mjs';

dotenv.config({ quiet: true });
const { YNUO_MODEL, OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
if (!YNUO_MODEL && !OPENAI_API_KEY && !OPENAI_BASE_URL) {
  console.error('This needs a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL.');
  process.exit(2);
}

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const urls = process.argv.slice(2);
const site = urls.length === 0 ? await serveSite({ products, faults: [] }) : undefined;

function startWorker(taskQueue, executor = '') {
  const args = [
    path('../../dist/cli/main.js'),
    'worker',
    '--config',
    path('ynuo.config.ts'),
    '--task-queue',
    taskQueue,
  ];
  const env = { ...process.env, EXECUTOR: executor, ...(site && { YNUO_ALLOW_PRIVATE: site.origin }) };
  const worker = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'inherit'] });
  const exited = once(worker, 'exit');
  return () => worker.kill() && exited;
}

const ynuo = await createClient({ taskQueue: 'controller' });
const workers = [
  startWorker('controller'),
  ...['researcher', 'standby', 'writer'].map((name) => startWorker(name, name)),
];
try {
  const task = await ynuo.start({
    goal: 'Compare these products.',
    template: 'report',
    inputs: { sources: site?.urls ?? urls },
  });
  const { status, output, reason, verification } = await task.result({ onWarning: () => {} });
  for (const order of (await task.status()).orders ?? [])
    console.error(`${order.stepId}: ${order.agent} ${order.status}`);
  if (status === 'done') console.log(`${output}\n\n${[verification.status, ...verification.findings].join('\n')}`);
  else console.error(reason.message);
  process.exitCode = status === 'done' ? 0 : 1;
} finally {
  await Promise.all(workers.map((stop) => stop()));
  await ynuo.close();
  site?.close();
}
