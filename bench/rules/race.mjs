// Tasks race for invoices and one cap while workers are killed and replies are lost. See docs/reference/chaos-run.md.
import { initdb, noPostgres, pgbouncer } from '../support/postgres.mjs';
import { runRace } from './race/run.mjs';
import { between, command } from './rig.mjs';

const program = command('race')
  .option('--seed <text>', 'decides the order of tasks and faults', '1')
  .option('--tasks <count>', 'tasks in all', between(1, 99_999), 1_000)
  .option('--invoices <count>', 'invoices that they race for', between(5, 999), 100)
  .option('--kills <count>', 'SIGKILLs of a worker', between(1, 9_999), 200)
  .option('--halts <count>', 'halts, each lifted soon after', between(0, 999), 6)
  .option('--pgbouncer', 'reach Postgres through PgBouncer in transaction mode')
  .option('--control', 'leave out once, the cap and the halts, so that the checks must fail');
const options = program.parse().opts();
if (!initdb) program.error(noPostgres);
if (options.pgbouncer && !pgbouncer) program.error('pgbouncer is not on PATH.');
if (options.tasks < options.invoices) program.error('Give at least as many tasks as invoices.');
if (options.halts > options.kills) program.error('Give no more halts than kills.');

const onKill = (done) => done % 20 === 0 && console.error(`${done} of ${options.kills} kills`);
const { figures, violations } = await runRace({ ...options, onKill });
const passed = violations.length === 0;
if (options.json) {
  console.log(JSON.stringify({ options, passed, figures, violations }, null, 2));
} else {
  for (const [name, value] of Object.entries(figures)) console.log(`${name}: ${JSON.stringify(value)}`);
  for (const kind of new Set(violations.map(({ kind }) => kind))) {
    const found = violations.filter((violation) => violation.kind === kind);
    console.log(`${kind}, ${found.length} times:`);
    for (const { message } of found.slice(0, 3)) console.log(`  ${message}`);
  }
  console.log(passed ? 'Every check passed.' : 'FAILED');
}
process.exit(passed ? 0 : 1);
