// Spreads scenarios over processes, each of which has a virtual clock.
import { fork } from 'node:child_process';
import { createHash } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { addTally } from '../scenarios/report.mjs';

const seedsAtOnce = 10;
/** Real time, after which a process is taken to be in an endless loop. */
const defaultPatience = 120_000;

/** Gives `use` a function that has a new process do one job. */
export async function withProcess(use, settings = {}) {
  const { entry = new URL('process.mjs', import.meta.url), signal, patience = defaultPatience } = settings;
  // No model or store that the environment names must be reached.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(YNUO|TEMPORAL|OPENAI)_/.test(name)),
  );
  const options = { env, execArgv: ['--max-semi-space-size=32'], stdio: ['ignore', 2, 2, 'ipc'], signal };
  const child = fork(entry, { ...options, killSignal: 'SIGKILL' });
  let waiting;
  child.on('message', (reply) => waiting.resolve(reply));
  child.on('error', (error) => waiting.reject(error));
  child.on('exit', (code) => waiting.reject(new Error(`A simulating process ended with ${code}, in ${waiting.what}.`)));
  const reply = (what, seeds) => {
    const hang = () => Object.assign(new Error(`A simulating process hangs in ${what}.`), { seeds });
    const timer = setTimeout(() => waiting.reject(hang()), patience);
    return new Promise((resolve, reject) => {
      waiting = { what, resolve, reject };
    }).finally(() => clearTimeout(timer));
  };
  try {
    await reply('its start');
    return await use((job, input) => {
      child.send({ job, input });
      return job === 'seeds' ? reply(`one of ${input.join(' ')}`, input) : reply(`a ${job}`);
    });
  } finally {
    child.kill('SIGKILL');
  }
}

/**
 * Plays the scenarios `seed:from` and onward, or `only` those named. The digest covers their logs, in order.
 * `until` may end the run early, and is given the failures so far.
 */
export async function simulate({ seed, count, from = 0, only, processes = availableParallelism(), until, ...options }) {
  const seeds = only ?? Array.from({ length: count }, (_, index) => `${seed}:${from + index}`);
  const parts = [];
  const failures = [];
  let next = 0;
  const work = async (ask) => {
    while (next * seedsAtOnce < seeds.length && !until?.(failures)) {
      const index = next++;
      parts[index] = await ask('seeds', seeds.slice(index * seedsAtOnce, (index + 1) * seedsAtOnce));
      failures.push(...parts[index].failures);
    }
  };
  const length = Math.min(processes, Math.ceil(seeds.length / seedsAtOnce));
  // A process that has failed must not leave the others running.
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, options.signal ?? failed.signal]);
  await Promise.all(Array.from({ length }, () => withProcess(work, { ...options, signal }))).catch((error) => {
    failed.abort();
    throw error;
  });
  const digests = parts.flatMap((part) => part.digests);
  return {
    scenarios: digests.length,
    failures: parts.flatMap((part) => part.failures),
    digest: createHash('sha256').update(digests.join()).digest('hex'),
    tally: parts.map((part) => part.tally).reduce(addTally, {}),
  };
}
