// What both benchmarks of the rules need: a command line, and servers that end with the run.
import { InvalidArgumentError, program } from 'commander';
import { startPostgres } from '../support/postgres.mjs';

export const command = (name) =>
  program
    .name(`node bench/rules/${name}.mjs`)
    .option('--json', 'print the report as JSON')
    .exitOverride(({ exitCode }) => process.exit(exitCode && 2));

export const between = (min, max) => (text) => {
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
};

/** Resolves to what `work` gives. Where that throws or says `keepFiles`, the databases and the workers' log are kept. */
export async function withServers(cluster, { store, pooled, spares }, work) {
  const postgres = store === 'postgres' ? await startPostgres({ pooled }) : undefined;
  const databaseUrl = postgres?.url;
  let interrupt;
  const interruption = new Promise((_, reject) => {
    interrupt = (signal) => reject(new Error(`Stopped by ${signal}.`));
  });
  process.on('SIGINT', interrupt).on('SIGTERM', interrupt);
  let keepFolder = true;
  try {
    const started = cluster.start({ spares, databaseUrl, clientOptions: { databaseUrl: databaseUrl ?? false } });
    const { keepFiles, ...report } = await Promise.race([started.then(() => work(databaseUrl)), interruption]);
    keepFolder = Boolean(keepFiles);
    return report;
  } finally {
    await cluster.stop({ keepFolder });
    await postgres?.stop({ keepFolder });
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    const folders = [cluster.folder, postgres?.folder].filter(Boolean).join(' and ');
    if (keepFolder) console.error(`The databases and the workers' log are in ${folders}.`);
  }
}
