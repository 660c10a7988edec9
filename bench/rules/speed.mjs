// Times a write with `once` and a cap against one without. See docs/measurements.md.
import { Option } from 'commander';
import { initdb, noPostgres } from '../support/postgres.mjs';
import { between, command } from './rig.mjs';
import { measureStore } from './speed/run.mjs';

const target = 1.1;
const stores = ['sqlite', 'postgres'];

const program = command('speed')
  .option('--seed <text>', 'decides the keys and amounts', '1')
  .addOption(new Option('--store <names...>', "Ynuo's store").choices(stores).default(stores))
  .option('--rounds <count>', 'tasks with each kind of write, for each comparison', between(1, 999), 12)
  .option('--steps <count>', 'chained writes in a task', between(1, 999), 60)
  .option('--earlier <count>', 'earlier writes in the filled store', between(1, 10_000_000), 1_000_000);
const options = program.parse().opts();
if (options.store.includes('postgres') && !initdb) program.error(`${noPostgres} Add it, or pass --store sqlite.`);

const rows = [];
for (const store of options.store) rows.push(...(await measureStore(store, options)));
const passed = rows.every(({ ratio }) => ratio <= target);
if (options.json) {
  console.log(JSON.stringify({ options, target, passed, rows }, null, 2));
} else {
  for (const { store, earlier, plainMs, ruledMs, ratio, lowestRound, highestRound } of rows)
    console.log(
      `${store}, ${earlier} earlier writes: ${ruledMs.toFixed(2)} ms against ${plainMs.toFixed(2)} ms, ${ratio.toFixed(3)} times the time (rounds from ${lowestRound.toFixed(2)} to ${highestRound.toFixed(2)})`,
    );
  console.log(`The target of ${target} was ${passed ? 'met' : 'MISSED'}.`);
}
process.exit(passed ? 0 : 1);
