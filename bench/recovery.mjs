// How long work stands still after SIGKILL of the busy worker, with default settings and a second worker up.
//
//   npm run bench:recovery [-- RUNS]
//
// Each moment is tried with workers that see each other's processes, and with workers that take themselves for apart.
// The model is scripted. The server is the embedded one, unless TEMPORAL_ADDRESS is set.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, on, once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';

const target = 3_000;
const patience = 120_000;
const runs = Number(process.argv[2] ?? 7);
if (!Number.isInteger(runs) || runs < 1) {
  console.error(`The number of runs must be a whole number from 1, not "${process.argv[2]}".`);
  process.exit(2);
}

const steps = Array.from({ length: 8 }, (_, n) => ({
  id: `s${n}`,
  tool: 'write',
  requires: n ? [`s${n - 1}`] : [],
}));
const planned = { code: ['s0 = write({})'] };

// `share` is between 0 and 1, and spreads the kills over a lease's renewals, or over the gap between two steps.
const afterSomeWork = ({ share }) => sleep(share * 1_000);
const moments = {
  'in a write': { request: { plan: { steps: steps.slice(0, 1) } }, beforeKill: afterSomeWork },
  'in planning': { request: { goal: 'Write' }, beforeKill: afterSomeWork },
  'in a workflow task': {
    request: { plan: { steps: [{ id: 's0', tool: 'write_locally' }] } },
    beforeKill: afterSomeWork,
  },
  'between steps': {
    request: { plan: { steps } },
    skip: 5,
    beforeKill({ busy, share, gap }) {
      busy.answer();
      return sleep(share * gap);
    },
    // The kill came after one step's result was recorded, and before the next step's call.
    hit: ({ busy, resumed, calledAgain }) => resumed.step !== busy.step && !calledAgain,
  },
};

// Each tool call and each request for a plan is announced here, and waits until it is answered.
const traffic = new EventEmitter();
const announce = (worker, step) =>
  new Promise((answer) => traffic.emit('request', { worker, step, at: performance.now(), answer }) || answer());
const service = createServer((request, response) =>
  announce(...request.url.split('/').slice(1)).then(() => response.end()),
);
await once(service.listen(0, '127.0.0.1'), 'listening');
const model = await scriptedModel(({ schemaName, body }) =>
  schemaName === 'plan' ? announce(body.model).then(() => ({ json: planned })) : 'Written.',
);

const home = mkdtempSync(join(tmpdir(), 'ynuo-bench-'));
const taskQueue = `bench-${randomUUID()}`;
const ynuo = await createClient({ home, taskQueue });
const workers = new Map();

async function startWorker(isApart) {
  const name = randomUUID();
  const serviceUrl = `http://127.0.0.1:${service.address().port}`;
  const settings = JSON.stringify({ name, serviceUrl, modelUrl: model.url, home, taskQueue, isApart });
  const child = fork(new URL('support/recovery-worker.mjs', import.meta.url), [settings], {
    env: { YNUO_LOG_LEVEL: 'error', ...process.env },
  });
  workers.set(name, child);
  await once(child, 'message', { signal: AbortSignal.timeout(patience) });
}

function kill(name) {
  const child = workers.get(name);
  workers.delete(name);
  return child.kill('SIGKILL') && once(child, 'exit');
}

/** Milliseconds from the kill until the other worker's first request. Nothing where the kill missed its moment. */
async function measure({ request, skip = 0, beforeKill, hit = () => true, isApart }, share) {
  while (workers.size < 2) await startWorker(isApart);
  const requests = on(traffic, 'request', { signal: AbortSignal.timeout(patience) });
  const next = async () => (await requests.next()).value[0];
  const task = await ynuo.start(request);
  let busy = await next();
  let gap = 0;
  for (let skipped = 0; skipped < skip; skipped += 1) {
    const last = busy;
    last.answer();
    busy = await next();
    gap = busy.at - last.at;
  }
  await beforeKill({ busy, share, gap });
  const killedAt = performance.now();
  await kill(busy.worker);
  let resumed = await next();
  const calledAgain = resumed.worker === busy.worker || resumed.at < killedAt;
  while (resumed.worker === busy.worker) resumed = await next();
  await requests.return();
  resumed.answer();
  const { status, reason } = await task.result({ signal: AbortSignal.timeout(patience) });
  if (status !== 'done') throw new Error(`The task ended as ${status}: ${reason.message}`);
  return hit({ busy, resumed, calledAgain }) ? resumed.at - killedAt : undefined;
}

async function pausesAt(name, moment) {
  const pauses = [];
  for (let kills = 1; pauses.length < runs; kills += 1) {
    if (kills > 10 * runs) throw new Error(`Too few kills came ${name}. Run this on a quieter machine.`);
    // Multiples of the golden ratio spread evenly, however many are needed.
    const pause = await measure(moment, (kills * 0.618) % 1);
    if (pause !== undefined) pauses.push(pause);
  }
  return pauses;
}

const seconds = (milliseconds) => `${(milliseconds / 1_000).toFixed(2)} s`;
const median = (sorted) => (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;

try {
  console.log(`${runs} runs each, ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}, scripted model`);
  const cases = ['one machine', 'two machines'].flatMap((where, isApart) =>
    Object.entries(moments).map(([name, moment]) => [`${name}, ${where}`, { ...moment, isApart }]),
  );
  let hasMoved = false;
  for (const [name, moment] of cases) {
    // A worker that is left over has this machine's name.
    if (moment.isApart && !hasMoved) {
      hasMoved = true;
      await Promise.all([...workers.keys()].map(kill));
    }
    const pauses = await pausesAt(name, moment);
    const sorted = pauses.toSorted((a, b) => a - b);
    const met = sorted.at(-1) <= target;
    if (!met) process.exitCode = 1;
    console.log(
      `${name}: median ${seconds(median(sorted))}, worst ${seconds(sorted.at(-1))}, target ${seconds(target)} ${met ? 'met' : 'missed'} (${pauses.map(seconds).join(', ')})`,
    );
  }
} finally {
  await Promise.all([...workers.keys()].map(kill));
  await Promise.all([ynuo.close(), model.close()]);
  service.close();
  service.closeAllConnections();
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
