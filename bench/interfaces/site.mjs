// One store, with its namespace, its worker, its past, and the three ways in.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { basename, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createClient } from 'ynuo/client';
import { createConsole, createHandler } from 'ynuo/http';
import { createWorker } from 'ynuo/worker';
import { prepareNamespace } from '../../dist/server/connection.js';
import { cleanEnvironment } from '../support/environment.mjs';
import { fill, original, tasksPerPrincipal, turnsPerSession } from './fill.mjs';
import { defineClerk } from './ynuo.config.mjs';

const cli = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const config = fileURLToPath(new URL('ynuo.config.mjs', import.meta.url));
const principal = { id: 'ann' };
/** How many requests of each kind a measured task holds open. Each verdict that is timed uses one up. */
const requests = { approval: 12, question: 6, unknown_outcome: 6 };
const patience = 180_000;

export const unique = () => randomUUID().replaceAll('-', '');
export const waitingPlan = { steps: [{ id: 'end', wait: { event: 'end' } }] };

export async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  if (found.length === 0) throw new Error('It found nothing.');
  return found;
}

async function until(what, check) {
  for (const giveUpAt = Date.now() + patience; Date.now() < giveUpAt; await sleep(50)) {
    const found = await check();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

const repeat = (length, make) => Array.from({ length }, (_, index) => make(index));

/** So many writes, and then the requests. It stays open until the event "end". */
function measuredPlan(writes) {
  const call = (tool, index, fields) => ({ id: `${tool}${index}`, tool, args: { order: `PO-${index}` }, ...fields });
  const booked = repeat(writes, (index) => call('book', index));
  const later = { requires: ['booked'], onError: 'continue' };
  const steps = [
    ...booked,
    call('book', 'Stored', { args: { order: 'PO'.repeat(1_000) } }),
    { id: 'booked', value: true, requires: booked.map(({ id }) => id) },
    ...repeat(requests.approval, (index) => call('release', index, later)),
    ...repeat(requests.unknown_outcome, (index) => call('lose', index, later)),
    ...repeat(requests.question, (index) => ({ id: `ask${index}`, wait: { question: 'Which account?' }, ...later })),
    ...waitingPlan.steps,
  ];
  return { steps: [...steps, { id: 'last', value: 'Done.', requires: steps.slice(writes).map(({ id }) => id) }] };
}

function httpInterfaces(client) {
  const text = async (responding) => {
    const response = await responding;
    if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
    return response.text();
  };
  const headers = { 'x-ynuo-console': '1', 'content-type': 'application/json' };
  const request = (path, body) =>
    new Request(`http://localhost/${path}`, { headers, ...(body && { method: 'POST', body: JSON.stringify(body) }) });
  const can = ['view', 'decide', 'steer', 'start', 'halt'];
  const authorize = () => ({ principal: { id: 'staff' }, scope: 'all', can });
  const staff = createConsole({ client, authorize, agents: ['clerk'] });
  const customers = createHandler({ client, agent: 'clerk', authorize: () => ({ principal }) });
  const call = async (query, body) => JSON.parse(await text(staff(request(`?${new URLSearchParams(query)}`, body))));
  return {
    page: () => text(staff(request(''))),
    get: (name, input = {}) => call({ ynuo: name, input: JSON.stringify(input) }),
    post: (name, input) => call({ ynuo: name }, input),
    chat: (path, body) => text(customers(request(`chat${path}`, body))),
  };
}

/** `sessions` has the number of turns of each measured session, by name. */
export async function openSite({ address, model }, { store, folder, url, size }, sessions) {
  const namespace = basename(folder);
  await prepareNamespace({ address }, namespace);
  const place = { address, namespace, home: folder, databaseUrl: url ?? false };
  const worker = await createWorker({ ...place, agents: [defineClerk(model.config)] });
  const running = worker.run();
  const client = await createClient(place);
  const env = {
    ...cleanEnvironment,
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: namespace,
    YNUO_HOME: folder,
    YNUO_DATABASE_URL: url,
    MODEL_URL: model.url,
  };
  let customers = 1;

  const site = {
    client,
    size,
    ...httpInterfaces(client),
    /** Runs a command, whose words are divided by spaces. */
    async ynuo(line, input = '') {
      const options = { env, cwd: dirname(folder), maxBuffer: 2 ** 30, timeout: patience };
      const command = promisify(execFile)(process.execPath, [cli, ...line.split(' '), '--config', config], options);
      command.child.stdin.end(input);
      return (await command).stdout;
    },
    start: (plan, fields) => client.start({ agent: 'clerk', principal, plan, ...fields }),
    /** An open task that has begun. */
    async startWaiting() {
      const task = await site.start(waitingPlan);
      await until('a task to wait', async () => (await task.status()).steps[0]?.status === 'waiting');
      return task;
    },
    /** Returns the order of a write that holds a key. */
    async pay() {
      const order = unique();
      await (await site.start({ steps: [{ id: 'pay', tool: 'pay', args: { order } }] })).result();
      return order;
    },
    /** Returns the request ID of a write that an ended task has left in doubt. */
    async lose() {
      const plan = { steps: [{ id: 'lose', tool: 'lose', args: { order: unique() }, onError: 'stop' }] };
      return (await (await site.start(plan, { interactive: false })).result()).effects[0].requestId;
    },
    /** Another principal each time, and none that a read looks for. */
    nextCustomer: () => `customer-${++customers % (size / tasksPerPrincipal)}`,
    /** The site with a task of so many writes, once that has opened its requests. */
    async withTask(writes, session) {
      const task = await site.start(measuredPlan(writes));
      const count = Object.values(requests).reduce((sum, one) => sum + one);
      await until('the requests', async () => (await task.status()).waitingFor.length === count);
      const open = async () => (await task.status()).waitingFor;
      const request = async (kind) => (await open()).find((wait) => wait.kind === kind).id;
      const [{ data }] = (await all(client.audit({ task: task.id, tool: 'book' }))).slice(-1);
      async function end() {
        for (const { id, kind } of await open()) {
          if (kind === 'approval') await task.approve(id, { by: 'bob' });
          else if (kind === 'question') await task.answer(id, 'The first.');
          else await task.resolve(id, 'happened');
        }
        await task.emit('end');
        const { status, reason } = await task.result();
        if (status !== 'done') throw new Error(`A measured task has ${status}: ${reason?.message}`);
      }
      return { ...site, task, id: task.id, session, requestId: data.requestId, request, end };
    },
    async close() {
      await client.close();
      await worker.shutdown();
      await running;
    },
  };

  const { invoice, session } = original;
  const labels = { invoice, company: 'acme' };
  const first = await client.send({
    agent: 'clerk',
    principal: { id: original.principal },
    session,
    labels,
    text: 'Pay.',
  });
  const { effects, reason } = await first.result();
  if (effects.length !== 1) throw new Error(`The turn that is to be copied has made no write: ${reason?.message}`);
  await fill(store, first.id, size, { short: turnsPerSession, ...sessions });
  return site;
}
