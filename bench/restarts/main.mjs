// Restarts a worker again and again under open tasks, while a plain Temporal client queries them and sends them events.
// The queries go first, so that they wait for the next worker and bring it events before their workflow task.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError, WorkflowUpdateFailedError } from '@temporalio/client';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { InvalidArgumentError, program } from 'commander';
import { createClient } from 'ynuo/client';
import { readHistories, replayHistories } from '../scenarios/histories.mjs';
import { startServer } from '../scenarios/server.mjs';
import { cleanEnvironment } from '../support/environment.mjs';
import { seeded } from '../support/random.mjs';
import { startService } from './service.mjs';
import { drawTask, resource } from './tasks.mjs';

// Otherwise the workers that replay the histories would log each of their states.
Runtime.install({ logger: new DefaultLogger('ERROR') });

function positive(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number of at least 1.');
  return Number(text);
}

const options = program
  .name('npm run bench:restarts --')
  .option('--restarts <number>', 'times that the worker is stopped, by SIGKILL and SIGTERM in turn', positive, 200)
  .option('--tasks <number>', 'tasks that are open at any time', positive, 16)
  .option('--seed <number>', 'the series of tasks and commands', positive, 1)
  .option('--patience <ms>', 'time after the last restart in which some task must end', positive, 90_000)
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

/** Temporal fails a workflow task for these reasons when events come at a bad moment, and the next attempt succeeds. */
const harmlessCauses = ['UNHANDLED_COMMAND', 'RESET_STICKY_TASK_QUEUE', 'FORCE_CLOSE_COMMAND'];
/** Temporal offers a query to a killed worker for a second, and only then to any other. */
const timeToQueue = { SIGKILL: 1_200, SIGTERM: 200 };

const random = seeded(options.seed);
const home = mkdtempSync(join(tmpdir(), 'ynuo-restarts-'));
process.on('exit', () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
const [server, service] = await Promise.all([startServer(), startService()]);
const { temporal, address } = server;
const ynuo = await createClient({ client: temporal });

const tasks = [];
const open = new Set();
const [sent, early, unanswered] = [{}, {}, {}];
const crashes = [];

function count(counts, name) {
  counts[name] = (counts[name] ?? 0) + 1;
}

async function prepareWorker() {
  const settings = JSON.stringify({ address, home, serviceUrl: service.url, drainTimeout: '500ms' });
  const child = fork(new URL('worker.mjs', import.meta.url), [settings], {
    env: { ...cleanEnvironment, YNUO_LOG_LEVEL: 'ERROR' },
  });
  const exited = once(child, 'exit');
  child.on('message', (message) => {
    for (const kind of message.early ?? []) count(early, kind);
  });
  child.on('exit', (code, signal) => child.killed || crashes.push(signal ?? code));
  await Promise.race([once(child, 'message'), exited.then(() => Promise.reject(new Error('A worker did not start.')))]);
  return {
    run: () => child.send('run'),
    stop(signal) {
      child.kill(signal);
      return exited;
    },
  };
}

async function topUp() {
  while (open.size < options.tasks) {
    const id = `task-${tasks.length}`;
    const task = { id, ...drawTask(random), handle: temporal.workflow.getHandle(id), approving: new Set() };
    await ynuo.start({ id, agent: 'office', plan: task.plan, context: { task: id } });
    tasks.push(task);
    open.add(task);
  }
}

/** Reads what each task waits for from its memo, which takes no worker. */
async function lookAtTasks() {
  for (const task of open) {
    const { status, memo } = await task.handle.describe();
    Object.assign(task, { status: status.name, waitingFor: memo?.waitingFor ?? [] });
    if (status.name !== 'RUNNING' && status.name !== 'CONTINUED_AS_NEW') open.delete(task);
  }
}

/** Never rejects. A task may have ended meanwhile, or a request been settled. */
async function send(kind, request) {
  count(sent, kind);
  try {
    await request;
    return true;
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError || error instanceof WorkflowUpdateFailedError))
      count(unanswered, `${kind}: ${(error.cause ?? error).message}`);
    return false;
  }
}

const query = ({ handle }) => send('queries', handle.query('status'));

/** By signal or update. One that isn't acknowledged is sent again later, and one that is never is. */
function command({ handle }, name, argument) {
  return random.next() < 0.6
    ? send('signals', handle.signal(name, argument))
    : send('updates', handle.executeUpdate(name, { args: [argument] }));
}

function moveOn(task, chance) {
  const name = random.next() < chance && task.events.shift();
  if (name) void command(task, 'event', { name, value: name, id: name }).then((ok) => ok || task.events.push(name));
  for (const { id } of task.waitingFor ?? []) {
    if (task.approving.has(id) || random.next() >= chance) continue;
    task.approving.add(id);
    void command(task, 'approve', { id }).then((ok) => ok || task.approving.delete(id));
  }
  // An event that nothing waits for, so that tasks which only work get messages too.
  if (chance < 1 && random.next() < 0.3) void command(task, 'event', { name: 'news' });
}

async function restart(worker, signal, next) {
  await lookAtTasks();
  // A worker that drains polls no more, but still reports the calls that it has.
  const stopped = worker.stop(signal);
  await (signal === 'SIGKILL' ? stopped : sleep(100));
  const answers = [...open].filter(() => random.next() < 0.8).map(query);
  await sleep(timeToQueue[signal]);
  service.release();
  for (const task of open) moveOn(task, 0.4);
  await Promise.all([stopped, topUp()]);
  next.run();
  for (const task of open) {
    void sleep(600 * random.next()).then(() => (random.next() < 0.5 ? query(task) : moveOn(task, 0.3)));
  }
  await Promise.race([Promise.all(answers), sleep(6_000)]);
  await sleep(600 + 1_000 * random.next());
}

async function letTasksEnd() {
  for (let left = open.size, since = Date.now(); left > 0 && Date.now() - since < options.patience; await sleep(300)) {
    service.release();
    await lookAtTasks();
    for (const task of open) moveOn(task, 1);
    if (open.size < left) [left, since] = [open.size, Date.now()];
  }
}

async function check() {
  const runs = await readHistories(temporal, `ynuo-resource:${resource.name}`).catch((error) => {
    if (error instanceof WorkflowNotFoundError) return [];
    throw error;
  });
  for (const { id } of tasks) runs.push(...(await readHistories(temporal, id)));
  await replayHistories(runs);
  const failedTasks = runs.flatMap(({ workflowId, failedTasks }) => failedTasks.map((it) => ({ workflowId, ...it })));
  const ended = tasks.filter((task) => !open.has(task));
  const writesApplied = (among, isWrong) =>
    among.flatMap(({ id, writes }) =>
      writes.filter((key) => isWrong(service.timesApplied(id, key))).map((key) => `${id} ${key}`),
    );
  const faults = {
    'Stuck tasks': [...open].map(({ id }) => id),
    'Tasks that did not end as done': ended.filter(({ status }) => status !== 'COMPLETED').map(({ id }) => id),
    'Histories that fail to replay': runs.flatMap((run) =>
      run.replayError ? `${run.workflowId}: ${run.replayError}` : [],
    ),
    'Workflow tasks that a worker failed': failedTasks
      .filter(({ cause }) => !harmlessCauses.includes(cause))
      .map(({ workflowId, cause, message }) => `${workflowId}: ${cause} ${message}`),
    'Writes doubled': writesApplied(tasks, (times) => times > 1),
    'Writes lost': writesApplied(ended, (times) => times === 0),
    "Calls with another step's result": service.swapped,
    'Workers that crashed': crashes,
  };
  return { runs, failedTasks, faults };
}

/** Returns the folder. */
async function keepHistories(runs) {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-restarts-histories-'));
  for (const [n, { workflowId, history }] of runs.entries())
    if (history) writeFileSync(join(folder, `${workflowId.replace(/\W/g, '-')}-${n}.json`), history);
  for (const { id, handle } of tasks.filter(({ status }) => status !== 'COMPLETED'))
    writeFileSync(join(folder, `${id}.json`), JSON.stringify(await handle.fetchHistory()));
  return folder;
}

const startedAt = Date.now();
let worker = await prepareWorker();
// Two wait their turn, since a process takes about as long to load as a worker lives.
const prepared = [prepareWorker(), prepareWorker()];
worker.run();
await topUp();
for (let done = 0; done < options.restarts; done += 1) {
  const next = await prepared.shift();
  if (done + 2 < options.restarts) prepared.push(prepareWorker());
  await restart(worker, done % 2 ? 'SIGTERM' : 'SIGKILL', next);
  worker = next;
  if (done % 10 === 9) console.error(`${done + 1} restarts, ${tasks.length - open.size} tasks ended`);
}
const seconds = (Date.now() - startedAt) / 1_000;
await letTasksEnd();
await worker.stop('SIGKILL');

const { runs, failedTasks, faults } = await check();
const causes = {};
for (const { cause } of failedTasks) count(causes, cause);
const list = (counts) =>
  Object.entries(counts)
    .map(([name, number]) => `${number} ${name}`)
    .join(', ') || 'none';
console.log(`Restarts: ${options.restarts}, one every ${(seconds / options.restarts).toFixed(1)} s`);
console.log(`Tasks: ${tasks.length}, with ${tasks.flatMap(({ writes }) => writes).length} writes`);
console.log(`Runs replayed: ${runs.length}`);
console.log(`Sent: ${list(sent)}`);
console.log(`Unanswered: ${list(unanswered)}`);
console.log(`Events that a query brought in early: ${list(early)}`);
console.log(`Failed workflow tasks: ${list(causes)}`);
console.log(`Timed-out workflow tasks: ${runs.reduce((sum, { timedOutTasks }) => sum + timedOutTasks, 0)}`);
for (const [name, found] of Object.entries(faults))
  console.log([`${name}: ${found.length}`, ...found.slice(0, 10)].join('\n  '));

const hasFaults = Object.values(faults).some((found) => found.length > 0);
if (hasFaults) console.log(`The histories are in ${await keepHistories(runs)}`);
const isEmpty = Object.keys(early).length === 0;
if (isEmpty) console.log('No query brought an event in early, so this run shows nothing. Give it more restarts.');
await server.stop();
process.exit(hasFaults || isEmpty ? 1 : 0);
