// Records tasks of about ten steps on the embedded server, and replays them: unchanged, and with planted changes.
//
//   npm run bench:replay [-- TASKS]
//
// The model is scripted. The unchanged replay is the real command, in a process of its own.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';
import { createWorker } from 'ynuo/worker';
import { openStore } from '../../dist/platform/store/store.js';
import { loadForRehearsal } from '../../dist/rehearsal/agents.js';
import { replay } from '../../dist/rehearsal/replay.js';
import { cleanEnvironment } from '../support/environment.mjs';
import { agentWith, factsOf, planFor, plantedChanges } from './agent.mjs';

const count = Number(process.argv[2] ?? 1_000);
if (!Number.isInteger(count) || count < 200) {
  console.error(`The number of tasks must be a whole number from 200, not "${process.argv[2]}".`);
  process.exit(2);
}
process.env.YNUO_LOG_LEVEL ??= 'error';
const [atOnce, planted] = [20, 200];
const ids = Array.from({ length: count }, (_, n) => n + 1);
const home = mkdtempSync(join(tmpdir(), 'ynuo-replay-'));
const model = await scriptedModel((request) => {
  if (request.schemaName === 'plan') return { json: planFor(request) };
  if (request.schemaName === 'review') return { json: { onCourse: true, reason: 'It is on course.' } };
  return request.schemaName ? { json: { action: 'give_up', reason: 'No.' } } : 'It is settled.';
});
const seconds = async (work) => {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1_000;
};

async function record() {
  const place = { home, databaseUrl: false };
  const worker = await createWorker({ agents: [agentWith(model.config)], ...place });
  const running = worker.run();
  const ynuo = await createClient(place);
  const queue = ids.values();
  const work = async () => {
    for (const id of queue) {
      const { kind } = factsOf(id);
      const request = kind === 'model' ? { goal: `Settle invoice ${id}` } : { template: kind, inputs: { id } };
      const { status, reason } = await (await ynuo.start({ ...request, id: `invoice-${id}` })).result();
      if (status !== 'done') throw new Error(`Invoice ${id}: ${reason.message}`);
    }
  };
  const time = await seconds(() => Promise.all(Array.from({ length: atOnce }, work)));
  await ynuo.close();
  await worker.shutdown();
  await running;
  return time;
}

async function replayUnchanged() {
  const agent = new URL('agent.mjs', import.meta.url);
  const config = `import { agentWith } from '${agent}';
export default agentWith(${JSON.stringify(model.config)}, {}, () => process.exit(3));`;
  writeFileSync(join(home, 'ynuo.config.mjs'), config);
  const main = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
  const options = { cwd: home, env: { ...cleanEnvironment, YNUO_HOME: home } };
  const { stdout } = await promisify(execFile)(process.execPath, [main, 'replay', '--json'], options).catch(
    (failed) => failed,
  );
  return JSON.parse(stdout);
}

async function isFoundExactly(store, [name, options, touches]) {
  const wanted = new Set(ids.slice(0, planted).map((id) => `invoice-${id}`));
  const rows = store.db.selectFrom('tasks').select(['key', 'task_id', 'started_at as startedAt']).orderBy('started_at');
  const tasks = (await rows.execute()).filter(({ task_id }) => wanted.has(task_id));
  const agents = await loadForRehearsal([agentWith(model.config, options, () => process.exit(3))]);
  const report = await replay({ store, agents, tasks, budget: {}, parallel: 8 });
  const found = report.tasks.filter(({ differences }) => differences.length > 0).map(({ taskId }) => taskId);
  const expected = ids.slice(0, planted).flatMap((id) => (touches(factsOf(id)) ? `invoice-${id}` : []));
  const isExact =
    expected.length > 0 && String(found.sort()) === String(expected.sort()) && report.totals.incomplete === 0;
  console.log(`${isExact ? 'found ' : 'MISSED'} ${name}: ${found.length} tasks differ, and ${expected.length} should`);
  return isExact;
}

try {
  const live = await record();
  const asked = model.requests.length;
  let report;
  const replayed = await seconds(async () => (report = await replayUnchanged()));
  const modelCalls = model.requests.length - asked;
  console.log(`${count} tasks live, ${atOnce} at once: ${live.toFixed(1)} s. Replayed: ${replayed.toFixed(1)} s.`);
  console.log(
    `That is the time of ${Math.round((count * replayed) / live)} live ones, and the target is ${count / 5}.`,
  );
  console.log(`${report.totals.same} are the same, with ${report.totals.writes} writes and ${modelCalls} model calls.`);
  const store = await openStore(home);
  let found = 0;
  for (const change of plantedChanges) found += Number(await isFoundExactly(store, change));
  await store.close();
  console.log(
    `${found} of ${plantedChanges.length} planted changes were found in just the tasks that they touch, of ${planted}.`,
  );
  process.exitCode = report.totals.same === count && modelCalls === 0 && found === plantedChanges.length ? 0 : 1;
} finally {
  await model.close();
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
