// node examples/support-desk/main.mjs
// Serves a chat page, and keeps a worker process running for it. It needs a model. See docs/guides/conversations.md.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import dotenv from 'dotenv';

dotenv.config({ quiet: true });
const { YNUO_MODEL, OPENAI_API_KEY, OPENAI_BASE_URL, PORT = 3000 } = process.env;
if (!YNUO_MODEL && !OPENAI_API_KEY && !OPENAI_BASE_URL) {
  console.error('This needs a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL.');
  process.exit(2);
}

const { serve } = await import('@hono/node-server');
const { createClient } = await import('ynuo/client');
const { createApp } = await import('./app.mjs');

const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const taskQueue = 'support-desk';
const ynuo = await createClient({ taskQueue });
const app = await createApp(ynuo);
const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(PORT) });
await once(server, 'listening').catch(async (error) => {
  console.error(`${error.message}. Set PORT to a free port.`);
  await ynuo.close();
  process.exit(2);
});
console.log(`The support desk is at http://127.0.0.1:${server.address().port}`);

let worker;
let leaving = false;
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    leaving = true;
    worker?.kill();
  });
}
const command = [path('../../dist/cli/main.js'), 'worker', '--config', path('ynuo.config.ts')];
while (!leaving) {
  worker = spawn(process.execPath, [...command, '--task-queue', taskQueue], { stdio: ['ignore', 'ignore', 'inherit'] });
  console.log(`The worker is process ${worker.pid}. Kill it during an answer, and another takes over.`);
  const [status] = await once(worker, 'exit');
  // A worker that gives up by itself has said why, and the next would only say the same.
  if (status && !leaving) process.exitCode = status;
  if (process.exitCode) break;
  await sleep(200);
}
await ynuo.close();
process.exit();
