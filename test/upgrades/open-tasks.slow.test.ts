import { createServer } from 'node:http';
import { resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcDeadlineError } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createActivities } from 'ynuo/worker';
import { workflowBundle } from '../../dist/workers/temporal-options.js';
import { inboxOf, staffOf } from '../http/console-calls.js';
import {
  connect,
  eventsOf,
  eventually,
  expectRunsThatReplay,
  historiesOf,
  modelByRole,
  nextWait,
  untilIdle,
} from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { onePartition, startTemporal } from '../support/temporal-server.js';
import { spawnWorker } from '../support/worker-process.js';
import { depot } from './depot.mjs';
import { useRelease } from './first-release.js';
import * as stages from './stages.js';

const config = resolve('test/upgrades/depot.mjs');

let server = null;
beforeAll(async () => {
  server = await startTemporal({ settings: ['limit.historyCount.suggestContinueAsNew=150', ...onePartition] });
});
afterAll(() => server.stop());

/** The other side of the tools. Until the upgrade, it never answers a call with `hold`, before or after applying it. */
async function startService() {
  const calls = [];
  const applied = new Set();
  const service = {
    isUpgraded: false,
    holding: new Set(),
    hold(stage, key) {
      return service.isUpgraded || new Promise(() => service.holding.add(`${stage}: ${key}`));
    },
    requestIds: (stage) => new Set(calls.filter((call) => call.stage === stage).map(({ requestId }) => requestId)),
    sent(stage) {
      const counts = {};
      for (const { key } of calls.filter((call) => call.stage === stage)) counts[key] = (counts[key] ?? 0) + 1;
      return counts;
    },
  };
  async function serve({ stage, action, key, hold, requestId }) {
    if (action === 'reconcile')
      return applied.has(requestId) ? { outcome: 'happened', output: key } : { outcome: 'absent' };
    calls.push({ stage, key, requestId });
    if (hold === 'before') await service.hold(stage, key);
    applied.add(requestId);
    if (hold === 'after') await service.hold(stage, key);
    return key;
  }
  const listener = createServer(async (request, response) =>
    response.end(JSON.stringify(await serve(await json(request)))),
  );
  listener.keepAliveTimeout = 0;
  return Object.assign(service, { url: (await listenOnLoopback(listener)).origin });
}

/** A plain Temporal worker in this process. */
async function startOwnWorker(options) {
  const connection = await NativeConnection.connect({ address: server.address });
  const worker = await Worker.create({ connection, debugMode: true, ...options });
  const running = worker.run();
  onTestFinished(async () => {
    worker.shutdown();
    await running;
    await options.activities?.close();
    await connection.close();
  });
}

/** A worker of an earlier release, and the tasks that `reach` has brought to their stages. */
async function oldDeployment(version, release) {
  const { ynuo, temporal, address, taskQueue, home } = await connect({ address: server.address });
  const service = await startService();
  const model = await modelByRole(stages.modelScript(service));
  const settings = { serviceUrl: service.url, model: model.config, release: version };
  const place = { address, taskQueue, home, env: { DEPOT: JSON.stringify(settings) } };
  const workerOptions = { maxConcurrentActivityTaskExecutions: stages.activitySlots };
  const old = await spawnWorker({ ...release, ...place, workerOptions });
  const tasks = [];

  async function start(name, stage) {
    const id = `${name} ${taskQueue}`.replace(/\W+/g, '-');
    const request = {
      agent: 'depot',
      ...stage.request,
      ...stage.options,
      context: { stage: name, printer: taskQueue },
    };
    const [task, handle] = [ynuo.task(id), temporal.workflow.getHandle(id)];
    let result = null;
    if (stage.hasParent) {
      const own = { taskQueue: `${taskQueue}-own` };
      await startOwnWorker({ ...own, workflowsPath: resolve('test/upgrades/parent-workflow.mjs') });
      const args = [request, { workflowId: id, taskQueue }];
      result = temporal.workflow.execute('parent', { ...own, workflowId: `parent-${id}`, args });
      await eventually(() => handle.describe().catch(() => false));
    } else {
      await ynuo.start({ id, ...request });
      result = task.result({ onWarning() {} });
    }
    result.catch(() => {});
    const at = { name, stage, task, handle, result, temporal, service, wait: null };
    tasks.push(at);
    return at;
  }

  async function settle(at) {
    const { name, stage, task } = at;
    if (stage.held) await eventually(() => service.holding.has(`${name}: ${stage.held}`));
    if (stage.asks) at.wait = await nextWait(task);
    await stage.reach?.(at);
  }

  const known = (group) => Object.entries(group).filter(([, { since = version }]) => since <= version);
  return {
    ynuo,
    temporal,
    place,
    settings,
    tasks,
    start,
    async reach(group) {
      const started = [];
      for (const [name, stage] of known(group)) started.push(await start(name, stage));
      for (const at of started) await settle(at);
      return started;
    },
    async reachInTurn(group) {
      for (const [name, stage] of known(group)) await settle(await start(name, stage));
    },
    async stop(signal) {
      await old.kill(signal);
      service.isUpgraded = true;
    },
  };
}

/** Sends what each stage sends while no worker is up, behind queries that wait for the next one. */
async function queryThenSignal(tasks) {
  // Temporal keeps a query for 30 s, and on a busy machine the commands and a worker's start can take longer.
  const query = (handle) =>
    handle.query('status').catch((error) => (isGrpcDeadlineError(error) ? query(handle) : Promise.reject(error)));
  const answers = Promise.all(tasks.map(({ handle }) => query(handle)));
  answers.catch(() => {});
  // By then Temporal has given up on the old worker's own queue.
  await sleep(1_500);
  for (const at of tasks) await at.stage.meanwhile?.(at);
  return () => answers;
}

const runIdOf = async ({ handle }) => (await handle.describe()).runId;
const attributes = (histories, kind) =>
  histories.flatMap(({ events }) => events.flatMap((event) => event[`${kind}EventAttributes`] ?? []));

async function expectCarriedOver(temporal, tasks) {
  const workflowIds = [];
  await Promise.all(tasks.map((at) => at.stage.finish?.(at)));
  const open = new Set(tasks.map(({ name }) => name));
  for (const { name, result } of tasks) result.finally(() => open.delete(name)).catch(() => {});
  await eventually(() => open.size === 0, 60_000).catch(() => expect([...open], 'still open').toEqual([]));

  for (const { name, stage, task, result, service, wait } of tasks) {
    const { effects, ...rest } = await result;
    expect.soft({ effects, ...rest }, name).toMatchObject(stage.ends ?? { status: 'done' });
    // A hook may outlive its task.
    if (stage.sent.onEnd) await eventually(() => service.sent(name).onEnd > 1);
    expect.soft(service.sent(name), name).toEqual(stage.sent);
    const requestIds = [...service.requestIds(name)];
    expect.soft(requestIds, name).toHaveLength(Object.keys(stage.sent).length);
    // An approval with other arguments makes another call.
    const promised = [...effects, !stage.sent.edited && wait].flatMap((known) => known?.requestId || []);
    expect.soft(requestIds, name).toEqual(expect.arrayContaining(promised));

    const log = await eventsOf(task);
    const asked = new Set(log.filter(({ type }) => type === 'waiting').map(({ data }) => data.id));
    expect.soft([...asked], name).toEqual(wait ? [wait.id] : []);
    const histories = await historiesOf(temporal, task.id);
    expect.soft(entriesAmiss(histories, log, task.id), name).toEqual([]);
    const children = attributes(histories, 'childWorkflowExecutionStarted');
    workflowIds.push(task.id, ...children.map(({ workflowExecution }) => workflowExecution.workflowId));
  }
  await expectRunsThatReplay(temporal, ...workflowIds);
}

/** The entries that any run gave to an activity, even one that never started, and that aren't in the log just once. */
function entriesAmiss(histories, log, taskId) {
  const textOf = ({ type, stepId = '', message }) => `${type} ${stepId} ${message}`;
  const given = attributes(histories, 'activityTaskScheduled').flatMap(
    ({ input }) => defaultPayloadConverter.fromPayload(input.payloads[0]).entries ?? [],
  );
  // 0.1.0 gave an entry a shorter key than its replay does, so one that was on its way may be logged under both.
  const textsBy = (keyOf) => [...new Map(given.map((entry) => [keyOf(entry), textOf(entry)])).values()];
  const [wanted, allowed] = [textsBy(({ key }) => key.split(':', 2).join()), textsBy(({ key }) => key)];
  const logged = log.filter((event) => event.taskId === taskId).map(textOf);
  const count = (texts, text) => texts.filter((other) => other === text).length;
  return wanted.filter(
    (text) => count(logged, text) < count(wanted, text) || count(logged, text) > count(allowed, text),
  );
}

describe.each(['0.1.0', '0.2.0'])('after release %s', (version) => {
  const release = useRelease(version, config);

  test('tasks at every stage go on under a new worker, with the same request IDs', async (context) => {
    const deployment = await oldDeployment(version, await release(context));
    const { temporal, place, tasks, reach, reachInTurn } = deployment;
    const idle = await reach(stages.idleStages);
    const signalled = await reach({ ...stages.signalledStages, 'entries on their way': stages.unloggedStage });
    await reach(stages.busyStages);
    await reachInTurn(stages.briefStages);
    await reachInTurn(stages.lastStages);
    for (const at of tasks) await at.stage.beforeStop?.(at);
    await deployment.stop('SIGKILL');

    const oldRuns = await Promise.all(idle.map(runIdOf));
    await deployment.start('not begun', stages.unbegunStage);
    const answers = await queryThenSignal(signalled);
    await spawnWorker({
      config,
      ...place,
      env: { DEPOT: JSON.stringify({ ...deployment.settings, release: undefined }) },
    });
    await answers();
    for (const [n, at] of idle.entries()) await eventually(async () => (await runIdOf(at)) !== oldRuns[n]);
    const staff = staffOf(deployment.ynuo, 'ann');
    // The paused ones have had their answer.
    for (const { task, wait } of idle.filter((at) => at.wait && !/pause/.test(at.name)))
      await eventually(async () =>
        (await inboxOf(staff, { search: task.id })).items.some((item) => item.wait.id === wait.id),
      );
    await expectCarriedOver(temporal, tasks);
    await expectRunsThatReplay(temporal, `ynuo-resource:${place.taskQueue}`);
  }, 180_000);

  test('under a worker made of createActivities, each task goes on at its next event', async (context) => {
    const deployment = await oldDeployment(version, await release(context));
    const { temporal, place, settings, tasks, reach } = deployment;
    const updated = await reach(stages.updatedStages);
    const signalled = await reach(stages.signalledStages);
    for (const { task } of tasks) await untilIdle(temporal, task.id);
    await deployment.stop('SIGTERM');

    // Half of those that get an update are queried first.
    const answers = await queryThenSignal([...signalled, ...updated.filter((_, n) => n % 2)]);
    const { home, taskQueue } = place;
    const activities = createActivities({ agents: depot(settings), home, taskQueue });
    await startOwnWorker({ taskQueue, activities, workflowBundle: await workflowBundle() });
    await answers();
    await expectCarriedOver(temporal, tasks);
  }, 180_000);
});
