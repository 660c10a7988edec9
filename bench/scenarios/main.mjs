// Runs generated scenarios and checks the invariants. docs/reference/simulator.md has the method.
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { program } from 'commander';
import { generate } from './generate.mjs';
import { asPlayed, reduce } from './reduce.mjs';
import {
  addTally,
  atLeast,
  describeViolation,
  firstOfEachRule,
  printTally,
  save,
  scenarioIn,
  shortestByRule,
  tallyOf,
} from './report.mjs';
import { startServer } from './server.mjs';
import { defaults, runScenarios } from './suite.mjs';

// Otherwise the workers that replay the histories would log each of their states.
Runtime.install({ logger: new DefaultLogger('ERROR') });

const { count, seed, from, only, replay, reduceRules, rounds, ...settings } = program
  .name('npm run bench:scenarios --')
  .option('--count <number>', 'scenarios to run (default: 30, or 5 copies of a replay)', atLeast(1))
  .option('--seed <number>', 'the series of scenarios', atLeast(0), 1)
  .option('--from <number>', 'the first scenario of the series to run', atLeast(0), 0)
  .option('--only <seeds...>', 'run just these scenarios, such as 1:17')
  .option('--replay <file>', 'run the scenario in a file that a failed run wrote', scenarioIn)
  .option('--batch-size <number>', 'scenarios that share workers', atLeast(1), defaults.batchSize)
  .option('--concurrency <number>', 'batches at once', atLeast(1), defaults.concurrency)
  .option('--workers <number>', 'worker processes of a batch', atLeast(1), defaults.workers)
  .option('--patience <ms>', 'time without progress after which a task is stuck', atLeast(1), defaults.patience)
  .option('--reduce-rules <number>', 'broken rules for which one scenario is reduced', atLeast(0), 3)
  .option('--rounds <number>', 'rounds of trials in one reduction', atLeast(1), 4)
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const seeds = only ?? Array.from({ length: count ?? 30 }, (_, index) => `${seed}:${from + index}`);
const scenarios = replay ? Array.from({ length: count ?? 5 }, () => ({ ...replay })) : seeds.map(generate);

let finished = 0;
function onBatch(outcomes) {
  for (const [index, { scenario, record, violations }] of outcomes.entries()) {
    if (violations.length === 0) continue;
    const name = replay ? `replay-${finished + index}` : scenario.seed;
    console.log(`Seed ${scenario.seed} FAILED: ${save(name, { scenario: asPlayed(record), violations, record })}`);
    for (const violation of firstOfEachRule(violations)) console.log(`  ${describeViolation(violation)}`);
  }
  finished += outcomes.length;
  console.error(`${finished} of ${scenarios.length}`);
}

/** Reduces the shortest scenario that broke each rule. */
async function reduceFailures(server, failures) {
  for (const [rule, { record, violations }] of shortestByRule(failures).slice(0, reduceRules)) {
    const broken = (violation) => violation.rule === rule;
    const failing = async (candidates) =>
      (await runScenarios(server, candidates, { ...settings, apart: true })).map((run) => run.violations.some(broken));
    const scenario = await reduce(asPlayed(record), failing, rounds);
    console.log(`Seed ${record.scenario.seed}, ${describeViolation(violations.find(broken))}`);
    if (!scenario) console.log(`  It did not fail again, so here it is whole: ${JSON.stringify(asPlayed(record))}`);
    else {
      console.log(`  Reduced: ${JSON.stringify(scenario)}`);
      console.log(`  npm run bench:scenarios -- --replay ${save(`reduced-${rule}`, { scenario })}`);
    }
  }
}

const startedAt = Date.now();
try {
  const server = await startServer();
  const outcomes = await runScenarios(server, scenarios, { ...settings, apart: Boolean(replay), onBatch });
  const failures = outcomes.filter(({ violations }) => violations.length > 0);
  printTally(outcomes.map(tallyOf).reduce(addTally, {}));
  console.log(`${failures.length} of ${outcomes.length} failed, in ${Math.round((Date.now() - startedAt) / 1_000)} s.`);
  await reduceFailures(server, failures);
  await server.stop();
  process.exit(failures.length > 0 ? 1 : 0);
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
