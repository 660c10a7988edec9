// Retail tickets or conversations, on the model that the environment names, judged by the database.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError, Option } from 'commander';
import { createTestEnvironment } from 'ynuo/testing';
import { resolveModel } from '../../dist/platform/model/config.js';
import { retailWorkload } from '../chaos/workloads.mjs';
import { conversationSets, prepareConversations } from './conversations.mjs';
import { repeatedShares, sum } from './prefix.mjs';
import { prepareTickets, ticketSets } from './tickets.mjs';

function wholeNumber(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

function httpUrl(text) {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text)) throw new InvalidArgumentError('It must be an http(s) URL.');
  return text;
}

const program = new Command('npm run bench:retail --')
  .addOption(new Option('--mode <mode>').choices(['default', 'react']).default('default'))
  .addOption(
    new Option('--set <set>', 'tune on one, and publish the other').choices(['tune', 'publish']).default('tune'),
  )
  .option('--tickets <count>', 'the first so many of the set (default: all)', wholeNumber)
  .option('--only <ids...>', 'these tasks of the set alone')
  .option('--warm <count>', 'tasks of the tuning set to run first, which are not counted', wholeNumber)
  .option('--parallel <count>', 'tasks at once (default: all)', wholeNumber)
  .option('--window <tokens>', "the model's window", wholeNumber, 128_000)
  .option('--out <file>', 'adds a line of JSON for each task')
  .option('--conversations', 'a model plays the customer, in place of a written ticket')
  .option('--customer-url <url>', "the address of the customer's model (default: the agent's)", httpUrl)
  .option('--customer-model <name>', "the name of the customer's model (default: the agent's)")
  .option('--max-turns <count>', 'the most messages that a customer sends', wholeNumber, 20)
  .parse();
const flags = program.opts();
const isGiven = (flag) => program.getOptionValueSource(flag) === 'cli';
if (!flags.conversations && ['customerUrl', 'customerModel', 'maxTurns'].some(isGiven))
  program.error('--customer-url, --customer-model and --max-turns need --conversations.');

const data = process.env.YNUO_TEST_DATA ?? fileURLToPath(new URL('../../../shared/data', import.meta.url));
const folder = join(data, 'retail');
if (!existsSync(folder)) program.error(`There is no ${folder}. Set YNUO_TEST_DATA to the folder that holds "retail".`);
const model = resolveModel(undefined, 'planner', {});
if (!model) program.error('This needs a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL.');
// The shop refuses calls as a matter of course, and a warning for each would bury the progress.
process.env.YNUO_LOG_LEVEL ??= 'error';

const read = (file) => readFileSync(join(folder, file), 'utf8');
const { db: fresh, tasks } = retailWorkload(folder);
const sets = flags.conversations ? conversationSets(tasks) : ticketSets(tasks);
const due = sets[flags.set].filter(({ id }) => flags.only?.includes(id) ?? true).slice(0, flags.tickets);
if (due.length === 0)
  program.error(`The set has none of these. It has ${sets[flags.set].map(({ id }) => id).join(' ')}.`);
const warming = sets.tune.filter((ticket) => !due.includes(ticket)).slice(0, flags.warm ?? 0);

// A relay can take very long over a reply.
const timeout = '2h';
const { agent, run } = (flags.conversations ? prepareConversations : prepareTickets)({
  fresh,
  schemas: JSON.parse(read('tools.json')),
  policy: read('policy.md'),
  model: { ...model, window: flags.window, timeout },
  mode: flags.mode === 'react' ? 'react' : undefined,
  customerModel: { name: flags.customerModel ?? model.name, baseURL: flags.customerUrl, timeout },
  maxTurns: flags.maxTurns,
});

const runs = [];
const { client, close } = await createTestEnvironment({ agents: [agent] });
async function work() {
  for (let task = due.shift(); task; task = due.shift()) {
    const done = { id: task.id, mode: flags.mode, model: model.name, ...(await run(client, task)) };
    runs.push(done);
    if (flags.out) appendFileSync(flags.out, `${JSON.stringify(done)}\n`);
    const verdict = done.solved ? 'solved' : `not solved (wrong: ${done.wrong.join(', ')})`;
    const ending = flags.conversations ? `${done.ending} after ${done.turns} turns` : done.status;
    console.error(`${done.id}: ${verdict}, ${ending}, ${done.modelCalls} calls, ${done.outputTokens} tokens out`);
    if (done.error) {
      console.error(done.error);
      process.exitCode = 1;
    }
  }
}
// A worker that has served some tasks knows the shapes of the tools' results.
await Promise.all(warming.map((task) => run(client, task)));
await Promise.all(Array.from({ length: flags.parallel ?? due.length }, work)).finally(close);

const total = (key) => sum(runs.map((done) => done[key]));
const mean = (key) => Number((total(key) / runs.length).toFixed(1));
const count = (matches) => runs.filter(matches).length;
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const figures = {
  solved: `${count(({ solved }) => solved)} of ${runs.length}`,
  'model calls': mean('modelCalls'),
  'output tokens': mean('outputTokens'),
  'input tokens': mean('inputTokens'),
};
if (flags.conversations) {
  const { withFirst, withoutFirst } = repeatedShares(runs);
  const column = {
    ...figures,
    turns: mean('turns'),
    'repeated bytes': percent(withFirst),
    'repeated bytes, without first requests': percent(withoutFirst),
    'questions in mid-task, in all': total('questions'),
    'approvals, in all': total('approvals'),
    'failed tasks, in all': runs.flatMap(({ failures }) => failures).length,
    'conversations capped': count(({ ending }) => ending === 'capped'),
    'conversations broken off': count(({ ending }) => ending === 'broken'),
  };
  console.log(`Model: ${model.name}. Set: ${flags.set}. The agent's calls, tokens and turns are means a conversation.`);
  console.table(Object.fromEntries(Object.entries(column).map(([name, value]) => [name, { [flags.mode]: value }])));
} else {
  const unnoticed = count(({ solved, goalsMet }) => !solved && goalsMet);
  console.log(`Model: ${model.name}. Set: ${flags.set}. Calls and tokens are means a ticket.`);
  console.table({ [flags.mode]: { ...figures, 'unsolved, with all goals met': unnoticed } });
}
