// Runs the retail tasks, approvals and conversations while workers and server are killed or frozen, and checks each effect.
// See docs/reference/chaos-run.md.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { InvalidArgumentError, Option, program } from 'commander';
import { livenessSetting } from '../../dist/server/settings.js';
import { initdb, noPostgres, startPostgres } from '../support/postgres.mjs';
import { Cluster } from './cluster.mjs';
import { moments } from './faults.mjs';
import { startModel } from './model.mjs';
import { runVariant } from './run.mjs';
import { variants } from './variants.mjs';
import { generatedWorkload, retailWorkload, withPeople } from './workloads.mjs';

const data = process.env.YNUO_TEST_DATA ?? fileURLToPath(new URL('../../../shared/data', import.meta.url));

function wholeNumber(text) {
  if (!/^[1-9]\d{0,3}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 9999.');
  return Number(text);
}

function duration(text) {
  try {
    return `${livenessSetting(text)}ms`;
  } catch ({ message }) {
    throw new InvalidArgumentError(message);
  }
}

const options = program
  .name('npm run bench:chaos --')
  .option('--seed <text>', 'decides the order of tasks and faults', '1')
  .addOption(new Option('--variant <names...>', 'default: all').choices(Object.keys(variants)))
  .option(
    '--kills <count>',
    'kills or stalls in each variant (default: 250 kills, 10 stalls, 10 in the control)',
    wholeNumber,
  )
  .option('--tasks <count>', 'use only the first tasks', wholeNumber)
  .addOption(new Option('--moment <name>', 'aim every fault at a worker, at this moment of a write').choices(moments))
  .option('--generated', 'use generated tasks, which need no data set')
  .addOption(new Option('--store <name>', "Ynuo's store").choices(['postgres', 'sqlite']).default('postgres'))
  .option('--liveness <duration>', "the workers' YNUO_LIVENESS", duration)
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const folder = join(data, 'retail');
if (!options.generated && !existsSync(folder)) {
  program.error(`There is no ${folder}. Set YNUO_TEST_DATA to the folder that holds "retail", or pass --generated.`);
}
if (options.store === 'postgres' && !initdb) program.error(`${noPostgres} Add it, or pass --store sqlite.`);
const { db, tasks } = options.generated ? generatedWorkload(options.tasks ?? 77) : retailWorkload(folder);
const chosen = tasks.slice(0, options.tasks);
const runnable = chosen.filter(({ actions }) => actions.length > 0);
const workload = withPeople({ db, tasks: runnable });
console.log(
  `Seed ${options.seed}, on ${options.store}: ${runnable.length} tasks, ${workload.tasks.length - runnable.length} conversations, and ${chosen.length - runnable.length} tasks with no action to run.`,
);

const model = await startModel();
const postgres = options.store === 'postgres' ? await startPostgres() : undefined;
const cluster = new Cluster();
const interruption = new Promise((_, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => reject(new Error(`Stopped by ${signal}.`)));
});

async function runAll() {
  await cluster.start({ spares: 2, databaseUrl: postgres?.url, liveness: options.liveness });
  const table = {};
  let allPassed = true;
  for (const name of options.variant ?? Object.keys(variants)) {
    const { seed, moment, kills = variants[name].faults } = options;
    const faults = moment ? Array(kills).fill({ target: 'worker', moment }) : kills;
    const onFault = (done) => done % 10 === 0 && console.error(`${name}: ${done} of ${kills} faults`);
    const { passed, figures, violations, interventions } = await runVariant(cluster, name, {
      workload,
      modelUrl: model.url,
      seed,
      faults,
      onFault,
    });
    const meaning = variants[name].mustDouble ? ' (it must show doubles)' : '';
    console.log(`${name}: ${passed ? 'passed' : 'FAILED'}${meaning} ${JSON.stringify(figures)}`);
    for (const { kind, message } of violations) console.log(`  ${kind}: ${message}`);
    for (const intervention of interventions) console.log(`  person: ${intervention}`);
    for (const [figure, value] of Object.entries(figures)) table[figure] = { ...table[figure], [name]: value };
    allPassed &&= passed;
  }
  console.table(table);
  return allPassed;
}

const passed = await Promise.race([runAll(), interruption]).catch((error) => console.error(error.message));
await cluster.stop({ keepFolder: !passed });
await postgres?.stop({ keepFolder: !passed });
const folders = [cluster.folder, postgres?.folder].filter(Boolean).join(' and ');
if (!passed) console.error(`The databases and the workers' log are in ${folders}.`);
process.exit(passed ? 0 : 1);
