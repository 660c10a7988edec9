import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { inject, onTestFinished } from 'vitest';
import { createClient } from 'ynuo/client';
import { createWorker } from 'ynuo/worker';

const { DefaultLogger, Runtime } = createRequire(import.meta.url)('@temporalio/worker');
Runtime.install({
  logger: new DefaultLogger(process.env.TEST_LOG ?? 'ERROR'),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
});

/** The address of the server that the whole suite shares. */
export const temporalAddress = () => inject('temporalAddress');

/** Clients, a data folder and a task queue for one test, with no worker yet. */
export async function connect({ address = temporalAddress(), dataConverter = undefined } = {}) {
  const home = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  const taskQueue = `test-${randomUUID()}`;
  const connection = await Connection.connect({ address });
  const temporal = new Client({ connection, dataConverter });
  const ynuo = await createClient({ client: temporal, taskQueue });
  const workers = [];
  onTestFinished(async () => {
    await Promise.all(workers.map((worker) => worker.shutdown()));
    await connection.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  const startWorker = async (agents, options = {}) => {
    const worker = await createWorker({ agents: [agents].flat(), address, home, taskQueue, dataConverter, ...options });
    workers.push(worker);
    void worker.run();
    return worker;
  };
  return { ynuo, temporal, home, taskQueue, address, startWorker };
}

/** As `connect`, with a worker for the agents. */
export async function serve(agents, { address = undefined, dataConverter = undefined, ...options } = {}) {
  const setting = await connect({ address, dataConverter });
  return { ...setting, worker: await setting.startWorker(agents, options) };
}

export async function withAgents(agents, test, options = {}) {
  const setting = await serve(agents, options);
  try {
    return await test(setting);
  } finally {
    await setting.worker.shutdown();
  }
}

/** Polls until `look` gives something truthy, and returns that. */
export async function eventually(look, timeout = 60_000) {
  for (const until = Date.now() + timeout; Date.now() < until; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Still not true after ${timeout} ms: ${look}`);
}

/** The task's first request to a person, apart from those already seen. */
export const nextWait = (task, seen = []) =>
  eventually(async () => (await task.status()).waitingFor.find(({ id }) => !seen.includes(id)));

export const reaches = (task, state) => eventually(async () => (await task.status()).state === state);

export async function eventsOf(task, options = {}) {
  const events = [];
  for await (const event of task.events(options)) events.push(event);
  return events;
}

/** The history of each run of a workflow, first run first. */
export async function historiesOf(temporal, id) {
  const latest = await temporal.workflow.getHandle(id).fetchHistory();
  const histories = [latest];
  for (;;) {
    const previous = histories[0].events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    if (!previous) return histories;
    histories.unshift(await temporal.workflow.getHandle(id, previous).fetchHistory());
  }
}

export const statuses = ({ steps }) => Object.fromEntries(steps.map(({ id, status }) => [id, status]));
