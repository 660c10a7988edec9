// Runs the comparison through the ynuo command: on the example site, or on the pages given.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { parse, populate } from 'dotenv';
import { faults, products } from './products.mjs';
import { serveSite } from './site.mjs';

const usage = `Usage: npm start -- [--csv] [--allow-private] [URL ...]

Compares the products on the given pages, or else those of an example site.
  --csv            writes CSV instead of Markdown
  --allow-private  lets the pages be on localhost or a private network`;

function refuse(message) {
  console.error(`${message}\n\n${usage}`);
  process.exit(2);
}

function readCommandLine() {
  const flag = { type: 'boolean' };
  const options = { csv: flag, 'allow-private': flag, help: { ...flag, short: 'h' } };
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse(error.message.split('. ')[0]);
  }
}

/** The site keeps its port, so that what the agent noted about its addresses holds in the next run. */
async function startExampleSite() {
  const home = process.env.YNUO_HOME?.trim() || '.ynuo';
  const file = join(home, 'example-site-port');
  const site = await serveSite({ products, faults, port: Number(await readFile(file, 'utf8').catch(() => 0)) });
  // A data folder that can't be written is for the ynuo command to report.
  await mkdir(home, { recursive: true })
    .then(() => writeFile(file, String(site.port)))
    .catch(() => {});
  console.error(`Serving an example site of invented products at ${site.origin}.`);
  console.error('One of its pages fails once with 503, and another has moved.');
  return site;
}

function chooseHowToPlan() {
  const { YNUO_MODEL, OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  if (YNUO_MODEL || OPENAI_API_KEY || OPENAI_BASE_URL) {
    console.error('A model is configured, so the model plans this job.\n');
    return ['Compare the features of the products on the pages in inputs.sources, in one table.', '--mode', 'plan'];
  }
  console.error('No model is configured, so the built-in template runs. To have a model plan the job, set');
  console.error('OPENAI_API_KEY (or OPENAI_BASE_URL and YNUO_MODEL) in the environment or in .env.\n');
  return ['--template', 'compare'];
}

async function ynuo(args, env) {
  const cli = fileURLToPath(new URL('dist/cli/main.js', import.meta.resolve('ynuo/package.json')));
  const child = spawn(process.execPath, [cli, ...args], { env: { ...process.env, ...env }, stdio: 'inherit' });
  // A terminal sends Ctrl-C to the child too, and the site must stay up until the child has stopped.
  process.on('SIGINT', () => process.stdin.isTTY || child.kill('SIGINT'));
  process.on('SIGTERM', () => child.kill('SIGTERM'));
  const [status] = await once(child, 'exit');
  return status ?? 1;
}

const { values: flags, positionals: urls } = readCommandLine();
if (flags.help) {
  console.log(usage);
  process.exit(0);
}
// The tool would refuse it too, but only after the address had entered the task's history.
if (urls.some((url) => /^(\w+:\/\/)?[^/?#]*@/.test(url))) refuse('An address must not hold a user name or password.');

// Windows PowerShell writes UTF-16, of which nothing would be read.
const settings = await readFile('.env', 'utf8').catch(() => '');
if (/[\0\uFFFD]/.test(settings)) refuse('The file .env is not UTF-8 text. Save it as UTF-8.');
populate(process.env, parse(settings));
const site = urls.length === 0 ? await startExampleSite() : undefined;
const allowed = flags['allow-private'] ? 'true' : (site?.origin ?? process.env.YNUO_ALLOW_PRIVATE);
// `ynuo init` moves the config to the top of the project, where the command finds it unaided.
const configFile = fileURLToPath(new URL('ynuo.config.ts', import.meta.url));
process.exitCode = await ynuo(
  [
    'run',
    ...chooseHowToPlan(),
    ...(existsSync(configFile) ? ['--config', configFile] : []),
    ...['--input', `sources=${JSON.stringify(site?.urls ?? urls)}`],
    ...['--input', `format=${flags.csv ? 'csv' : 'markdown'}`],
  ],
  { YNUO_ALLOW_PRIVATE: allowed },
);
site?.close();
const looksPrivate = (url) => /^(https?:\/\/)?(localhost|[\d.]+|\[.*\]|[^/]+\.(local|internal))([:/]|$)/i.test(url);
if (!allowed && urls.some(looksPrivate)) console.error('To read pages at private addresses, add --allow-private.');
