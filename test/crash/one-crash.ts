// A crash costs two worker starts, so many cases share one. Each has a task of its own.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { connect, eventually } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';
import { gate } from '../support/tools.js';
import { spawnWorker } from '../support/worker-process.js';
import { startService } from './service.js';

export const config = resolve('test/crash/agents.mjs');

/**
 * Makes a test of each case. A case starts a task, brings it to the point of interest and awaits `crash()`.
 * Once all have, the `victims` get SIGKILL and are started again. `crash` takes hooks, and gives what `justBefore` did.
 */
export function acrossOneCrash(victims, cases) {
  let outcomes: ReturnType<typeof runAll> | undefined;
  for (const [index, name] of Object.keys(cases).entries()) {
    test(name, { timeout: 180_000 }, async () => {
      outcomes ??= runAll(victims, Object.values(cases));
      const { status, reason } = (await outcomes)[index];
      if (status === 'rejected') throw reason;
    });
  }
}

async function runAll(victims, cases) {
  const server = victims.includes('server') ? await restartableServer() : undefined;
  const { ynuo, address, home, taskQueue } = await connect({ address: server?.address });
  const [killed, restarted] = [gate(), gate()];
  const { env, start } = await otherSides(ynuo, killed.opened);
  const startWorker = () => spawnWorker({ config, address, home, taskQueue, env });
  const worker = await startWorker();

  const lateStarts = [];
  const arrivals = cases.map(gate);
  const outcomes = Promise.allSettled(
    cases.map((run, index) => {
      const crash = (hooks) => {
        arrivals[index].open(hooks);
        return restarted.opened.then(() => lateStarts[index]);
      };
      return run({ start, crash, address }).finally(arrivals[index].open);
    }),
  );
  const hooks = await Promise.all(arrivals.map(({ opened }) => opened));
  const runHooks = (moment) => Promise.all(hooks.map((hook) => hook?.[moment]?.()));

  lateStarts.push(...(await runHooks('justBefore')));
  await Promise.all([victims.includes('worker') && worker.kill(), server?.kill()]);
  killed.open();
  await runHooks('whileDown');
  await server?.restart();
  await runHooks('onceServerIsUp');
  if (victims.includes('worker')) await startWorker();
  restarted.open();
  return outcomes;
}

async function restartableServer() {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-test-'));
  const databaseFile = join(folder, 'temporal.db');
  let server = await startTemporal({ databaseFile });
  onTestFinished(async () => {
    await server.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return {
    address: server.address,
    kill: () => server.child.kill('SIGKILL') && once(server.child, 'exit'),
    async restart() {
      server = await startTemporal({ port: server.port, databaseFile });
    },
  };
}

/** The service and the model, and a way to start a task that one of them holds up until the kill. */
async function otherSides(ynuo, killed) {
  const scripts = new Map();
  const service = await startService(async (call) => {
    const { holdAt, hold, lookup } = scripts.get(call.taskId);
    if (labelOf(call) === holdAt) await hold();
    // Or a worker that stalls on a busy machine would finish the task before the kill.
    if (call.action === 'lookup') await killed;
    const receipt = `receipt of ${call.stepId}`;
    return call.action === 'lookup' ? { outcome: lookup, output: receipt } : receipt;
  });
  const model = await scriptedModel((request) => {
    const { reply, hold } = [...scripts].find(([id]) => request.text.includes(id))[1];
    return reply(request, hold);
  });
  onTestFinished(model.close);

  async function start({ id = randomUUID(), holdAt, until = killed, lookup, reply, ...request }) {
    let isHeld = false;
    const hold = () => {
      isHeld = true;
      return until;
    };
    scripts.set(id, { holdAt, hold, lookup, reply });
    const task = await ynuo.start({ id, agent: reply ? 'thinking' : 'plain', ...request });
    if (holdAt || reply) await eventually(() => isHeld);
    const calls = (label) =>
      service.calls.filter((call) => call.taskId === id && (label === undefined || labelOf(call) === label));
    const asked = () => model.requests.filter(({ text }) => text.includes(id));
    // On a busy machine a worker can stall as well, so one repeat of the held call stands for any number.
    const seen = () =>
      calls()
        .map(labelOf)
        .filter((label, index, all) => label !== holdAt || all[index - 1] !== label || all[index - 2] !== label);
    return { task, calls, asked, seen };
  }
  return { start, env: { SERVICE_URL: service.url, MODEL_URL: model.url } };
}

const labelOf = ({ action, stepId }) => `${action} ${stepId}`;
