// Retail tickets in the default mode or in ReAct, on the model that the environment names, judged by the database.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command, InvalidArgumentError, Option } from 'commander';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { createTestEnvironment } from 'ynuo/testing';
import { resolveModel } from '../../dist/platform/model/config.js';
import { Refusal } from '../chaos/shop.mjs';
import { retailWorkload } from '../chaos/workloads.mjs';
import { goalOf, instructionsFrom, ticketSets, wrongRecords } from './tickets.mjs';
import { callTool } from './tools.mjs';

function wholeNumber(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

const program = new Command('npm run bench:retail --')
  .addOption(new Option('--mode <mode>').choices(['default', 'react']).default('default'))
  .addOption(
    new Option('--set <set>', 'tune on one, and publish the other').choices(['tune', 'publish']).default('tune'),
  )
  .option('--tickets <count>', 'the first so many of the set (default: all)', wholeNumber)
  .option('--only <ids...>', 'these tickets of the set alone')
  .option('--warm <count>', 'tickets of the tuning set to run first, which are not counted', wholeNumber)
  .option('--parallel <count>', 'tickets at once (default: all)', wholeNumber)
  .option('--window <tokens>', "the model's window", wholeNumber, 128_000)
  .option('--out <file>', 'adds a line of JSON for each ticket')
  .parse();
const flags = program.opts();

const data = process.env.YNUO_TEST_DATA ?? fileURLToPath(new URL('../../../shared/data', import.meta.url));
const folder = join(data, 'retail');
if (!existsSync(folder)) program.error(`There is no ${folder}. Set YNUO_TEST_DATA to the folder that holds "retail".`);
const model = resolveModel(undefined, 'planner', {});
if (!model) program.error('This needs a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL.');
// The shop refuses calls as a matter of course, and a warning for each would bury the progress.
process.env.YNUO_LOG_LEVEL ??= 'error';

const read = (file) => readFileSync(join(folder, file), 'utf8');
const { db: fresh, tasks } = retailWorkload(folder);
const sets = ticketSets(tasks);
const due = sets[flags.set].filter(({ id }) => flags.only?.includes(id) ?? true).slice(0, flags.tickets);
const warming = sets.tune.filter((ticket) => !due.includes(ticket)).slice(0, flags.warm ?? 0);
const databases = new Map([...due, ...warming].map(({ id }) => [`${id}`, structuredClone(fresh)]));

const tools = JSON.parse(read('tools.json')).map(({ name, description, parameters, write }) =>
  defineTool({
    name,
    description,
    input: parameters,
    effect: write ? 'write' : 'read',
    run(args, { taskId }) {
      try {
        return callTool(databases.get(taskId.slice('ticket-'.length)), name, args);
      } catch (error) {
        throw error instanceof Refusal ? new ToolError(error.message) : error;
      }
    },
  }),
);
const agent = defineAgent({
  name: 'retail',
  instructions: instructionsFrom(read('policy.md')),
  tools,
  model: { ...model, window: flags.window, timeout: '2h' },
});

async function run(client, ticket) {
  const { id } = ticket;
  const task = await client.start({
    goal: goalOf(ticket),
    mode: flags.mode === 'react' ? 'react' : undefined,
    // Not in the context, which would make each ticket a tenant of its own.
    id: `ticket-${id}`,
    // As many rounds as tau-bench allows.
    limits: { maxReactSteps: 30 },
    interactive: false,
  });
  const { status, reason, output, goals, steps, usage } = await task.result();
  const wrong = wrongRecords(fresh, databases.get(`${id}`), ticket);
  const ending = {
    status,
    goalsMet: goals.every(({ met }) => met),
    steps: steps.length,
    text: reason?.message ?? output,
  };
  return { id, mode: flags.mode, model: model.name, solved: wrong.length === 0, wrong, ...usage, ...ending };
}

const runs = [];
const { client, close } = await createTestEnvironment({ agents: [agent] });
async function work() {
  for (let ticket = due.shift(); ticket; ticket = due.shift()) {
    const done = await run(client, ticket);
    runs.push(done);
    if (flags.out) appendFileSync(flags.out, `${JSON.stringify(done)}\n`);
    const verdict = done.solved ? 'solved' : `not solved (wrong: ${done.wrong.join(', ')})`;
    console.error(`${done.id}: ${verdict}, ${done.status}, ${done.modelCalls} calls, ${done.outputTokens} tokens out`);
  }
}
// A worker that has served some tickets knows the shapes of the tools' results.
await Promise.all(warming.map((ticket) => run(client, ticket)));
await Promise.all(Array.from({ length: flags.parallel ?? due.length }, work)).finally(close);

const mean = (key) => Number((runs.reduce((sum, done) => sum + done[key], 0) / runs.length).toFixed(1));
console.log(`Model: ${model.name}. Set: ${flags.set}. Calls and tokens are means a ticket.`);
console.table({
  [flags.mode]: {
    solved: `${runs.filter(({ solved }) => solved).length} of ${runs.length}`,
    'model calls': mean('modelCalls'),
    'output tokens': mean('outputTokens'),
    'input tokens': mean('inputTokens'),
    'unsolved, with all goals met': runs.filter(({ solved, goalsMet }) => !solved && goalsMet).length,
  },
});
