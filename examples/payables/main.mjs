// npm run payables
// Works through the inbox, and serves the console until Ctrl-C. See docs/guides/payments.md.
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { serve } from '@hono/node-server';
import dotenv from 'dotenv';
import { createJiti } from 'jiti';
import { createClient } from 'ynuo/client';
import { createConsole } from 'ynuo/http';
import { createWorker } from 'ynuo/worker';

dotenv.config({ quiet: true });
// Each refusal is printed below, so the worker need not log it too.
process.env.YNUO_LOG_LEVEL ??= 'error';
const { YNUO_MODEL, OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
const hasModel = Boolean(YNUO_MODEL || OPENAI_API_KEY || OPENAI_BASE_URL);

const jiti = createJiti(import.meta.url);
const { serveBank } = await jiti.import('./bank.ts');
const { inbox } = await jiti.import('./company.ts');
const payables = await jiti.import('./ynuo.config.ts', { default: true });

// Cleo asks for the payments, so she can't approve them, although she is in finance.
const staff = [
  { id: 'ann', permissions: ['finance'] },
  { id: 'bob', permissions: ['finance'] },
  { id: 'cleo', permissions: ['finance'] },
  { id: 'dana', permissions: ['cfo'] },
];

/** In place of your own sign-in, the address says who you are. So only this machine's own names are answered. */
function authorize(request) {
  const { hostname, pathname } = new URL(request.url);
  const principal = staff.find(({ id }) => pathname === `/as/${id}`);
  if (!principal || !['127.0.0.1', 'localhost'].includes(hostname)) return undefined;
  // Only the CFO may halt payments.
  return { principal, scope: 'all', can: ['decide', 'steer', 'start', ...(principal.id === 'dana' ? ['halt'] : [])] };
}

/** Prints what becomes of a task. It returns once that has ended or waits for people, and goes on printing. */
function follow(task, mail) {
  const say = (text) => console.log(`${mail.padEnd(14)} ${text}`);
  return new Promise((resolve, reject) => {
    async function print() {
      for await (const { type, message } of task.events()) {
        if (['waiting', 'wait_changed', 'blocked'].includes(type)) say(message);
        if (type === 'waiting') resolve();
      }
      const { status, output, reason } = await task.result();
      say(status === 'done' ? `done: ${JSON.stringify(output)}` : `${reason.code}: ${reason.message}`);
    }
    print().then(resolve, reject);
  });
}

// The bank forgets its payments at the end, so each run gets a store and a task queue that know none either.
const home = await mkdtemp(join(tmpdir(), 'payables-'));
const place = { home, taskQueue: basename(home), databaseUrl: false };
const bank = await serveBank();
process.env.BANK_URL = bank.url;
let [ynuo, server] = [];

async function workThroughInbox() {
  const how = hasModel
    ? 'The model gets each mail as a goal.'
    : 'No model is configured, so a template obeys each mail.';
  console.log(`${how}\n`);
  for (const { id } of inbox) {
    const job = hasModel
      ? { goal: `Pay the invoice in the mail with the ID "${id}".` }
      : { template: 'pay_invoice', inputs: { mail: id } };
    await follow(await ynuo.start({ agent: 'payables', principal: { id: 'cleo' }, labels: { mail: id }, ...job }), id);
  }
  console.log(`\nThe bank lists its payments at ${bank.url}\nOpen the console as one of these people:`);
  for (const { id, permissions } of staff)
    console.log(`  http://127.0.0.1:${server.address().port}/as/${id}  (${permissions})`);
  console.log(`For the ynuo command, set YNUO_HOME=${home}\nCtrl-C ends the example.\n`);
}

try {
  const worker = await createWorker({ agents: [payables], ...place });
  ynuo = await createClient(place);
  const fetch = createConsole({ client: ynuo, agents: [payables], authorize });
  server = serve({ fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  await once(server, 'listening');
  // The worker stops at SIGINT or SIGTERM.
  const stopped = worker.run();
  await Promise.race([stopped, workThroughInbox().then(() => stopped)]).finally(() => worker.shutdown());
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  server?.close();
  bank.close();
  await ynuo?.close();
  await rm(home, { recursive: true, force: true, maxRetries: 5 });
}
process.exit();
