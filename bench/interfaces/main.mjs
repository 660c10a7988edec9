// Times each client method, HTTP route and command in a small store and a large one, and on a small task and a large one.
import { Option, program } from 'commander';
import { scriptedModel } from 'ynuo/testing';
import { choosePorts, spawnDevServer, waitUntilListening } from '../../dist/server/dev-server.js';
import { findTemporalCli } from '../../dist/server/find-cli.js';
import { between } from '../rules/rig.mjs';
import { initdb, noPostgres } from '../support/postgres.mjs';
import { withStores } from '../support/two-stores.mjs';
import { commands, methods, routes } from './operations.mjs';
import { openSite, unique } from './site.mjs';

const small = { tasks: 200, steps: 10 };
const interfaces = { client: methods, http: routes, cli: commands };
/** An operation is repeated until it has had this long, and the best time counts. One with a preparation runs twice at most. */
const repeats = { ms: 500, most: 9, prepared: 2 };

const options = program
  .name('node bench/interfaces/main.mjs')
  .addOption(new Option('--store <name>', "Ynuo's store").choices(['sqlite', 'postgres']).default('sqlite'))
  .option('--tasks <count>', 'in the large store', between(400, 1_000_000), 20_000)
  .option('--steps <count>', 'of the large task. The long session has half as many turns', between(10, 9_000), 1_000)
  .option(
    '--only <pattern>',
    'time only the rows that match, such as "^client: audit"',
    (text) => new RegExp(text),
    /./,
  )
  .parse()
  .opts();
if (options.store === 'postgres' && !initdb) program.error(noPostgres);

function reply({ schemaName }) {
  if (schemaName === 'plan') return { json: { code: [`pay({ order: '${unique()}' })`, 'return "Paid."'], answer: '' } };
  return schemaName ? { status: 400, body: `There is no reply of the kind "${schemaName}".` } : 'Paid.';
}

/** Gives the best time at each site. The sites take turns, so that a busy moment of the machine hits them all. */
async function time(operation, sites) {
  const [prepare, run] = Array.isArray(operation) ? operation : [undefined, operation];
  const best = sites.map(() => Number.POSITIVE_INFINITY);
  let spent = 0;
  for (let round = 0; round < (prepare ? repeats.prepared : repeats.most) && spent < repeats.ms; round += 1) {
    for (const [index, site] of sites.entries()) {
      const prepared = await prepare?.(site);
      const began = performance.now();
      await run(site, prepared);
      const ms = performance.now() - began;
      best[index] = Math.min(best[index], ms);
      spent += ms;
    }
  }
  return best;
}

const format = (number) => number?.toFixed(number < 10 ? 1 : 0) ?? '';

async function timeAll(phase, sites) {
  for (const [kind, operations] of Object.entries(interfaces)) {
    for (const [name, operation] of Object.entries(operations[phase])) {
      const title = `${kind}: ${name}${phase === 'open' ? ' (open)' : ''}`;
      if (!options.only.test(title)) continue;
      try {
        const [base, inLargeStore, onLargeTask] = await time(operation, sites);
        const cells = [base, inLargeStore / base, onLargeTask && onLargeTask / inLargeStore].map(format);
        console.log(`| ${[title, ...cells].join(' | ')} |`);
      } catch (error) {
        process.exitCode = 1;
        console.log(`| ${title} | failed | | |`);
        console.error(error.message);
      }
    }
  }
}

async function compare(servers, stores) {
  const sites = [];
  try {
    sites.push(await openSite(servers, stores[0]));
    sites.push(await openSite(servers, stores[1], { long: Math.ceil(options.steps / 2) }));
    const subjects = [
      await sites[0].withTask(small.steps, 'short'),
      await sites[1].withTask(small.steps, 'short'),
      await sites[1].withTask(options.steps, 'long'),
    ];
    const headings = [
      `On ${options.store}`,
      `Milliseconds with ${small.tasks} tasks`,
      `Times that, with ${options.tasks} tasks`,
      `Times that, with ${options.steps} steps in place of ${small.steps}`,
    ];
    console.log(`| ${headings.join(' | ')} |\n| --- | --- | --- | --- |`);
    await timeAll('open', subjects);
    for (const subject of subjects) await subject.end();
    await timeAll('ended', subjects);
    // So that both inboxes are alike.
    await timeAll('store', await Promise.all(sites.map((site) => site.withTask(small.steps))));
  } finally {
    for (const site of sites) await site.close();
  }
}

// The workers would warn of each write that is meant to get lost.
process.env.YNUO_LOG_LEVEL = 'error';
const { port } = await choosePorts({ port: 0, uiPort: 0 });
const server = spawnDevServer(await findTemporalCli(), { port });
process.on('exit', () => server.kill('SIGKILL'));
await waitUntilListening(server, port);
const servers = { address: `127.0.0.1:${port}`, model: await scriptedModel(reply) };
await withStores(options.store, { small: small.tasks, large: options.tasks }, undefined, (stores) =>
  compare(servers, stores),
);
process.exit();
