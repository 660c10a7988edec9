// Plants each bug of `mutants.mjs` in a copy of the built package, and says whether the simulator finds it in time.
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { program } from 'commander';
import { atLeast } from '../scenarios/report.mjs';
import { mutants, planted } from './mutants.mjs';
import { simulate } from './pool.mjs';

const { seed, seconds, only } = program
  .name('npm run simulate:mutants --')
  .option('--seed <text>', 'the series of scenarios', '1')
  .option('--seconds <number>', 'the time for each bug', atLeast(1), 60)
  .option('--only <numbers...>', 'plant just these bugs, counted from 1')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const root = fileURLToPath(new URL('../..', import.meta.url));
const copy = mkdtempSync(join(tmpdir(), 'ynuo-mutants-'));
process.on('exit', () => rmSync(copy, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(2));
for (const path of ['package.json', 'dist', 'bench/scenarios', 'bench/simulator', 'bench/support'])
  cpSync(join(root, path), join(copy, path), { recursive: true });
symlinkSync(realpathSync(join(root, 'node_modules')), join(copy, 'node_modules'));
const entry = join(copy, 'bench/simulator/process.mjs');

/** Ten scenarios take well under a second. */
const patience = 20_000;

/** A bug may send the machine into an endless loop, which the simulator reports by the seeds that it was playing. */
function asFailure(error) {
  if (!error.seeds) throw error;
  const failures = error.seeds.map((seed) => ({ scenario: { seed }, violations: [{ rule: 'an endless loop' }] }));
  return { scenarios: 0, failures: failures.slice(-1) };
}

/** A scenario counts only if it is clean without the bug. */
async function hunt() {
  const endAt = Date.now() + seconds * 1_000;
  const until = (failures) => failures.length > 0 || Date.now() > endAt;
  let from = 0;
  while (Date.now() < endAt) {
    const { scenarios, failures } = await simulate({ seed, from, count: 100_000, entry, until, patience }).catch(
      asFailure,
    );
    const foundAt = Date.now();
    from += scenarios;
    const anyway = (await simulate({ only: failures.map(({ scenario }) => scenario.seed) })).failures;
    const failure = failures.find(({ scenario }) => !anyway.some((other) => other.scenario.seed === scenario.seed));
    if (failure && foundAt <= endAt) return { failure, took: seconds - (endAt - foundAt) / 1_000 };
  }
  return { scenarios: from };
}

try {
  const chosen = mutants
    .map((mutant, index) => ({ number: index + 1, name: mutant[0], file: join(copy, 'dist', mutant[1]), mutant }))
    .filter(({ number }) => only?.includes(String(number)) ?? true)
    .map((bug) => ({ ...bug, sound: readFileSync(bug.file, 'utf8') }))
    .map((bug) => ({ ...bug, faulty: planted(bug.sound, bug.mutant) }));
  let found = 0;
  for (const { number, name, file, sound, faulty } of chosen) {
    writeFileSync(file, faulty);
    const { failure, took, scenarios } = await hunt();
    writeFileSync(file, sound);
    if (failure) {
      const place = Number(failure.scenario.seed.split(':').at(-1)) + 1;
      found += 1;
      console.log(
        `${number}. ${name}: found by scenario ${place}, in ${took.toFixed(0)} s (${failure.violations[0].rule})`,
      );
    } else console.log(`${number}. ${name}: MISSED in ${scenarios} scenarios and ${seconds} s`);
  }
  console.log(`${found} of ${chosen.length} found.`);
  // The target is 19 of 20.
  process.exitCode = chosen.length > 0 && found >= 0.95 * chosen.length ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
