// Runs Ynuo beside its peers, and prints a Markdown table. `npm run bench -- --help` lists the options.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError, Option } from 'commander';
import { initdb, noPostgres } from '../support/postgres.mjs';
import { activityCount } from './jobs/activity-count.mjs';
import { billableActions } from './jobs/billable-actions.mjs';
import { conversation } from './jobs/conversation.mjs';
import { crowds } from './jobs/crowds.mjs';
import { dependentCalls } from './jobs/dependent-calls.mjs';
import { emptyStep, localChains } from './jobs/empty-step.mjs';
import { largeResults } from './jobs/large-results.mjs';
import { largeStore } from './jobs/large-store.mjs';
import { longPlan } from './jobs/long-plan.mjs';
import { providerLimit } from './jobs/provider-limit.mjs';
import { recovery } from './jobs/recovery.mjs';
import { repeatedPrefix } from './jobs/repeated-prefix.mjs';
import { startUp } from './jobs/start-up.mjs';
import { throughput } from './jobs/throughput.mjs';
import { twoWorkers } from './jobs/two-workers.mjs';
import { findModule } from './support/contenders.mjs';
import { head, row, titles } from './support/figures.mjs';
import { recorded } from './support/replies.mjs';
import { withRig } from './support/rig.mjs';

const jobs = {
  ...dependentCalls,
  'empty-step': emptyStep,
  ...localChains,
  ...throughput,
  'activity-count': activityCount,
  ...twoWorkers,
  ...largeResults,
  'repeated-prefix': repeatedPrefix,
  'long-plan': longPlan,
  recovery,
  'start-up': startUp,
  ...conversation,
  ...crowds,
  ...largeStore,
  ...providerLimit,
  ...billableActions,
};

function wholeNumber(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

const packagesIn = (lock) => (existsSync(lock) ? JSON.parse(readFileSync(lock, 'utf8')).packages : {});

function install(peer) {
  const cwd = new URL('.', findModule(peer));
  if (!existsSync(new URL('package.json', cwd))) return;
  // npm writes this list last, so an interrupted install has none.
  const installed = packagesIn(new URL('node_modules/.package-lock.json', cwd));
  const locked = Object.entries(packagesIn(new URL('package-lock.json', cwd)));
  if (locked.every(([path, { version, optional }]) => !path || optional || installed[path]?.version === version))
    return;
  console.error(`Installing ${titles[peer]}, which can take minutes...`);
  const { status } = spawnSync('npm ci --no-audit --no-fund', { cwd, shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) program.error(`"npm ci" failed in ${fileURLToPath(cwd)}. Its output is above.`);
}

const program = new Command('npm run bench --')
  .addOption(new Option('--jobs <names...>', 'default: all').choices(Object.keys(jobs)))
  .addOption(new Option('--contenders <names...>', 'default: all').choices(Object.keys(titles)))
  .option('--repeats <count>', "default: each job's own", wholeNumber)
  .option('--tiny', 'shrink the jobs, to check the harness')
  .parse();
const { jobs: chosen = Object.keys(jobs), contenders = Object.keys(titles), repeats, tiny = false } = program.opts();

const runs = chosen
  .map((id) => ({ id, ...jobs[id], names: jobs[id].contenders.filter((name) => contenders.includes(name)) }))
  .filter(({ names }) => names.length > 0);
if (runs.length === 0) program.error('None of these contenders takes part in these jobs.');
const entrants = new Set(runs.flatMap(({ names }) => names));
if (entrants.has('dbos') && !initdb) program.error(`${noPostgres} Add it, or leave dbos out with --contenders.`);
for (const name of entrants) install(name);

// Exiting runs the rig's clean-up, which dying of a signal would not.
process.on('SIGINT', () => process.exit(130));
process.on('SIGTERM', () => process.exit(143));

const machine = `${availableParallelism()} cores of ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)} at the start`;
console.log(`Node ${process.versions.node} on ${machine}. The model is scripted.`);
console.log(`Its replies to Ynuo and to code mode in the jobs of 12 calls were written by: ${recorded.writtenBy}.`);
if (tiny) console.log('The jobs are shrunk, so these figures say nothing about the targets.');
console.log(`\n${head}`);

for (const job of runs) {
  const setting = { names: job.names, repeats: repeats ?? (tiny ? 1 : job.repeats), tiny };
  const title = `${job.title} (${setting.repeats === 1 ? 'one run' : `median of ${setting.repeats}`})`;
  try {
    const rows = await withRig((rig) => job.measure(rig, setting), job.answer);
    for (const [index, figures] of rows.entries()) console.log(row(index ? '' : title, figures));
  } catch (error) {
    console.log(row(title, { figure: '**failed**' }));
    console.error(`The job ${job.id} failed. ${error.message}`);
    process.exitCode = 1;
  }
}
