// Simulates generated scenarios and checks the invariants. docs/reference/simulator.md has the method.
import { program } from 'commander';
import {
  atLeast,
  describeViolation,
  firstOfEachRule,
  printTally,
  save,
  scenarioIn,
  shortestByRule,
} from '../scenarios/report.mjs';
import { simulate, withProcess } from './pool.mjs';

const failuresListed = 20;

const { json, replay, reduceRules, ...settings } = program
  .name('npm run simulate --')
  .option('--seed <text>', 'the series of scenarios', '1')
  .option('--count <number>', 'scenarios to run', atLeast(1), 1_000)
  .option('--from <number>', 'the first scenario of the series to run', atLeast(0), 0)
  .option('--only <seeds...>', 'run just these scenarios, such as 1:17')
  .option('--replay <file>', 'run the scenario in a file that a failed run wrote', scenarioIn)
  .option('--processes <number>', 'processes to run them in (default: one for each core)', atLeast(1))
  .option('--reduce-rules <number>', 'broken rules for which one scenario is reduced', atLeast(0), 3)
  .option('--json', 'print only { scenarios, failed, digest } on standard output')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const say = json ? console.error : console.log;

async function replayOne(scenario) {
  const outcome = await withProcess((ask) => ask('replay', scenario));
  const { violations, digest, tally } = outcome;
  say(`Its record and its histories: ${save('replay', outcome)}`);
  return { scenarios: 1, failures: violations.length > 0 ? [outcome] : [], digest, tally };
}

async function reduceFailures(failures, ask) {
  for (const [rule, { scenario }] of shortestByRule(failures).slice(0, reduceRules)) {
    const reduced = await ask('reduce', { scenario, rule });
    say(`Seed ${scenario.seed}, ${describeViolation(reduced.violations.find((violation) => violation.rule === rule))}`);
    say(`  Reduced: ${JSON.stringify(reduced.scenario)}`);
    say(`  npm run simulate -- --replay ${save(`reduced-${rule}`, reduced)}`);
  }
}

try {
  const startedAt = Date.now();
  const { scenarios, failures, digest, tally } = await (replay ? replayOne(replay) : simulate(settings));
  for (const { scenario, violations } of failures.slice(0, failuresListed)) {
    say(`Seed ${scenario.seed} FAILED`);
    for (const violation of firstOfEachRule(violations)) say(`  ${describeViolation(violation)}`);
  }
  if (json) console.log(JSON.stringify({ scenarios, failed: failures.length, digest }));
  else {
    printTally(tally);
    say(`${failures.length} of ${scenarios} failed, in ${Math.round((Date.now() - startedAt) / 1_000)} s.`);
    say(`Digest: ${digest}`);
  }
  if (!replay && failures.length > 0 && reduceRules > 0) await withProcess((ask) => reduceFailures(failures, ask));
  process.exitCode = failures.length > 0 ? 1 : 0;
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
