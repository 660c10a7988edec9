import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { expect, onTestFinished } from 'vitest';
import { defineAgent } from 'ynuo';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';
import { createWorker } from 'ynuo/worker';
import { workflowBundle } from '../../dist/workers/temporal-options.js';
import { openConnection } from '../../src/server/connection.js';
import { temporalAddress } from './temporal-address.js';

const { DefaultLogger, Runtime, Worker } = createRequire(import.meta.url)('@temporalio/worker');
// For the query `__stack_trace`, a sandbox hooks every promise of its thread. In this one that is a third of all time.
createRequire(import.meta.url)('@temporalio/worker/lib/workflow/vm-shared').globalHandlers.setPromiseHook = () => {};
// An earlier file may have installed one in this process.
if (!Runtime.instantiator)
  Runtime.install({
    logger: new DefaultLogger(process.env.TEST_LOG ?? 'ERROR'),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
  });

export { temporalAddress };

/** Clients, a data folder and a task queue for one test, with no worker yet. The client reads that folder's store. */
export async function connect({ address = temporalAddress(), dataConverter = undefined, readsStore = true } = {}) {
  const home = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  const taskQueue = `test-${randomUUID()}`;
  const connection = openConnection({ address });
  const temporal = new Client({ connection, dataConverter });
  const ynuo = await createClient({ client: temporal, taskQueue, home: readsStore ? home : undefined });
  const workers = [];
  onTestFinished(async () => {
    await Promise.all(workers.map((worker) => worker.shutdown()));
    await ynuo.close();
    await connection.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  const startWorker = async (agents, options = {}) => {
    // With `debugMode` the sandbox runs in this thread. A thread of its own costs each worker half a second to start.
    const workerOptions = { debugMode: true, ...options.workerOptions };
    const place = { address, home, taskQueue, dataConverter };
    const worker = await createWorker({ agents: [agents].flat(), ...place, ...options, workerOptions });
    workers.push(worker);
    void worker.run();
    return worker;
  };
  return { ynuo, temporal, home, taskQueue, address, startWorker };
}

/** As `connect`, with a worker for the agents. */
export async function serve(agents, { address = undefined, dataConverter = undefined, readsStore, ...options } = {}) {
  // The client of a worker with another store reads through that worker.
  const isElsewhere = Boolean(options.databaseUrl || options.home);
  const setting = await connect({ address, dataConverter, readsStore: readsStore ?? !isElsewhere });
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

/** Replays every run of these workflows as a new worker would, and returns the runs. */
export async function expectRunsThatReplay(temporal, ...workflowIds) {
  const runs = [];
  for (const workflowId of workflowIds)
    for (const history of await historiesOf(temporal, workflowId)) runs.push({ workflowId, history });
  const errors = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle: await workflowBundle() }, runs))
    if (error) errors.push(`${workflowId}: ${error.message}`);
  expect(errors).toEqual([]);
  return runs;
}

/** Waits until the workflow has no activity or workflow task left to run. It sends no query. */
export const untilIdle = (temporal, id) =>
  eventually(async () => {
    const { raw } = await temporal.workflow.getHandle(id).describe();
    return raw.pendingActivities.length === 0 && !raw.pendingWorkflowTask;
  });

export const statuses = ({ steps }) => Object.fromEntries(steps.map(({ id, status }) => [id, status]));

/** Serves one agent, named `a`, and starts a task of it. */
export async function startTask(agentOptions, request, serving = {}) {
  const agent = defineAgent({ name: 'a', ...agentOptions });
  const setting = await serve(agent, serving);
  return { ...setting, agent, task: await setting.ynuo.start({ agent: 'a', ...request }) };
}

/** As `startTask`, and waits for the result. */
export async function runTask(agentOptions, request, serving = {}) {
  const started = await startTask(agentOptions, request, serving);
  return { ...started, result: await started.task.result() };
}

/** A plan whose steps run one after the other. */
export const chain = (...steps) => ({
  steps: steps.map((step, index) => (index ? { requires: [steps[index - 1].id], ...step } : step)),
});

/** A scripted model that answers by the name of the schema asked for, or with `text` where there is none. */
export async function modelByRole(replies) {
  const asked = {};
  const model = await scriptedModel(async (request) => {
    const role = request.schemaName ?? 'text';
    asked[role] = [...(asked[role] ?? []), request];
    const script = replies[role];
    const reply = Array.isArray(script)
      ? script[asked[role].length - 1]
      : typeof script === 'function'
        ? await script(request, asked[role].length - 1)
        : script;
    if (reply === undefined) throw new Error(`The script has no reply for "${role}" number ${asked[role].length}.`);
    return role === 'text' || reply.status ? reply : { json: reply };
  });
  onTestFinished(model.close);
  return { ...model, asked };
}
