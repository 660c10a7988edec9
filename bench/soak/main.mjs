// Gives one worker mixed tasks at a fixed rate, and checks that its memory and open handles stay level.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { InvalidArgumentError, Option, program } from 'commander';
import { createClient } from 'ynuo/client';
import { scriptedModel } from 'ynuo/testing';
import { ceilings } from '../../dist/core/limits.js';
import { choosePorts, spawnDevServer, waitUntilListening } from '../../dist/server/dev-server.js';
import { findTemporalCli } from '../../dist/server/find-cli.js';
import { cleanEnvironment } from '../support/environment.mjs';
import { initdb, noPostgres, startPostgres } from '../support/postgres.mjs';
import { reply } from './model.mjs';
import { kinds } from './tasks.mjs';
import { compare, figures } from './verdict.mjs';

/** A task that is still open after this long counts as stuck. */
const patience = 120_000;

function positive(text) {
  if (!(Number(text) >= 0.1 && Number(text) <= 1_000))
    throw new InvalidArgumentError('Give a number from 0.1 to 1000.');
  return Number(text);
}

const options = program
  .name('npm run bench:soak --')
  .option('--minutes <number>', 'how long tasks are started, the first quarter being the warm-up', positive, 20)
  .option('--rate <number>', 'tasks a second', positive, 1)
  .addOption(new Option('--store <name>', "Ynuo's store").choices(['sqlite', 'postgres']).default('sqlite'))
  .option('--leak', 'make a tool leak memory, files and timers, so that the run must fail')
  .option('--samples <file>', 'write each sample there, as JSON Lines')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();
if (options.store === 'postgres' && !initdb) program.error(`${noPostgres} Add it, or pass --store sqlite.`);

const folder = mkdtempSync(join(tmpdir(), 'ynuo-soak-'));
const children = [];
let keepFolder = false;
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  if (keepFolder) console.error(`The worker's log and the samples are in ${folder}.`);
  else rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});
// Exiting runs the clean-up, which dying of a signal would not.
process.on('SIGINT', () => process.exit(130));
process.on('SIGTERM', () => process.exit(143));

function watch(child, name) {
  children.push(child);
  return child.on('exit', (code, signal) => {
    console.error(`${name} ended by itself, with ${signal ?? code}.`);
    keepFolder = true;
    process.exit(1);
  });
}

const { port } = await choosePorts({ port: 0, uiPort: 0 });
const server = spawnDevServer(await findTemporalCli(), { port, databaseFile: join(folder, 'temporal.db') });
await waitUntilListening(watch(server, 'The server'), port);
const postgres = options.store === 'postgres' ? await startPostgres() : undefined;
const model = await scriptedModel(reply);
const settings = { address: `127.0.0.1:${port}`, namespace: 'default', home: join(folder, 'home') };
const log = openSync(join(folder, 'worker.log'), 'a');
const workerSettings = { ...settings, databaseUrl: postgres?.url, modelUrl: model.url, leak: options.leak };
const worker = fork(new URL('worker.mjs', import.meta.url), [JSON.stringify(workerSettings)], {
  env: cleanEnvironment,
  execArgv: ['--expose-gc', '--require', fileURLToPath(new URL('thread-heap.cjs', import.meta.url))],
  stdio: ['ignore', log, log, 'ipc'],
});
await once(watch(worker, 'The worker'), 'message');
const client = await createClient(settings);

const problems = [];
let keys = 0;

async function runTask(kind, round) {
  const key = `key-${++keys}`;
  const start = (request) => client.start({ agent: 'soak', id: key, principal: { id: key }, ...request });
  const send = (message) => client.send({ agent: 'soak', id: key, ...message });
  const stuck = sleep(patience).then(() => Promise.reject(new Error(`It is still open after ${patience / 1_000} s.`)));
  await Promise.race([kinds[kind]({ start, send, key, round }), stuck]).catch(({ message }) => {
    problems.push(message);
    console.error(`${kind}, ${key}: ${message}`);
  });
}

/** Calls `act` so many times, evenly over the run. A late call doesn't delay the ones after it. */
async function spread(count, act) {
  const began = performance.now();
  for (let index = 0; index < count; index++) {
    await sleep(Math.max(began + (index * options.minutes * 60_000) / count - performance.now(), 0));
    await act(index);
  }
}

// The cache of artifacts is the one large cache. At the run's own rate it would still be filling after the warm-up.
console.error('Filling the cache of artifacts...');
for (let bytes = 0; bytes < ceilings.resultBytes * 1.05; bytes += 1e6) await runTask('large result');

const names = Object.keys(kinds);
const running = [];
const samples = [];
const sampleCount = Math.max(Math.round(options.minutes * 6), 16);
await Promise.all([
  spread(Math.round(options.minutes * 60 * options.rate), (index) => {
    running.push(runTask(names[index % names.length], Math.floor(index / names.length)));
  }),
  spread(sampleCount, async (index) => {
    worker.send('sample');
    const [sample] = await once(worker, 'message');
    samples.push({ tasks: running.length, ...sample });
    const shown = Object.entries(figures).map(([name, { unit }]) => `${name} ${unit(sample[name])}`);
    if (index % 6 === 0) console.error(`After ${running.length} tasks: ${shown.join(', ')}`);
  }),
]);
await Promise.all(running);
await postgres?.stop();

const rows = compare(samples);
console.log(`${running.length} tasks of ${names.length} kinds in ${options.minutes} minutes, on ${options.store}.`);
console.log(`${problems.length} did not end as they should. The model is scripted.\n`);
console.log(
  '| Figure | Second quarter | Last quarter | Ratio | Target | Result |\n| --- | --- | --- | --- | --- | --- |',
);
for (const { title, unit, first, last, ratio, limit, isLevel } of rows) {
  const cells = [title, unit(first), unit(last), ratio.toFixed(2), `at most ${limit}`, isLevel ? 'met' : '**missed**'];
  console.log(`| ${cells.join(' | ')} |`);
}
const passed = problems.length === 0 && rows.every(({ isLevel }) => isLevel);
keepFolder = !passed;
const lines = samples.map((sample) => `${JSON.stringify(sample)}\n`).join('');
for (const file of [join(folder, 'samples.jsonl'), options.samples].filter(Boolean)) writeFileSync(file, lines);
process.exit(passed ? 0 : 1);
