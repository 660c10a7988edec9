// A process that plays the scenarios that its parent sends, one at a time.
import './clock.mjs';
import { reduce } from '../scenarios/reduce.mjs';
import { addTally } from '../scenarios/report.mjs';
import { generateTurbulent } from './turbulence.mjs';
import { play } from './world.mjs';

/** A smaller scenario has another order of events, so it gets this many tries to fail. */
const schedules = 12;
const rounds = 12;
/** Real seconds, after which a reduction keeps what it has. */
const timeToReduce = 20;

const jobs = {
  async seeds(seeds) {
    const sum = { digests: [], failures: [], tally: {} };
    for (const seed of seeds) {
      const { scenario, violations, digest, tally } = await play(generateTurbulent(seed));
      sum.digests.push(digest);
      addTally(sum.tally, tally);
      if (violations.length > 0) sum.failures.push({ scenario, violations });
    }
    return sum;
  },

  replay: play,

  async reduce({ scenario, rule }) {
    const endAt = process.uptime() + timeToReduce;
    const failure = async (candidate) => {
      for (let schedule = 0; schedule < schedules; schedule += 1) {
        const outcome = await play({ ...candidate, schedule });
        if (outcome.violations.some((violation) => violation.rule === rule)) return outcome;
      }
    };
    const failing = async (candidates) => {
      const failed = [];
      for (const candidate of candidates) failed.push(process.uptime() < endAt && Boolean(await failure(candidate)));
      return failed;
    };
    return failure((await reduce(scenario, failing, rounds, 100)) ?? scenario);
  },
};

process.on('message', async ({ job, input }) => process.send(await jobs[job](input)));
process.on('disconnect', () => process.exit());
process.send('ready');
