// Plain ReAct against plan, execute and reflect, with the same model, tools and faults.
// The model is the one that the environment names. With --out, a run that was stopped goes on where it was.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { defineAgent } from 'ynuo';
import { createTestEnvironment } from 'ynuo/testing';
import { cleanRecords, makeTable, webCollect } from 'ynuo/tools';
import { resolveModel } from '../../dist/platform/model/config.js';
import { serveSite } from '../../examples/compare/site.mjs';
import { startScript } from './script.mjs';
import { summarise } from './summary.mjs';
import { isComplete, variation } from './variations.mjs';

const number = (fallback) => ({ type: 'string', default: String(fallback) });
const usage = `npm run bench:headline -- [--variations 10] [--arm react|full] [--parallel 1] [--window TOKENS]
                          [--out FILE] [--scripted]`;
const options = {
  variations: number(10),
  arm: { type: 'string', multiple: true, default: ['react', 'full'] },
  parallel: number(1),
  window: number(128_000),
  out: { type: 'string' },
  scripted: { type: 'boolean' },
};

function readFlags() {
  try {
    return parseArgs({ options }).values;
  } catch ({ message }) {
    console.error(`${message}\n${usage}`);
    process.exit(2);
  }
}

const flags = readFlags();
// The faults are injected, so a warning for each would only bury the progress.
process.env.YNUO_LOG_LEVEL ??= 'error';
const script = flags.scripted ? await startScript() : undefined;
const model = script?.config ?? resolveModel(undefined, 'planner', {});
if (!model) {
  console.error('This needs a model. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL.');
  process.exit(2);
}

const arms = {
  react: { mode: 'react', limits: { reflectionThreshold: 1_000 } },
  full: { mode: 'plan' },
};
if (!flags.arm.every((arm) => Object.hasOwn(arms, arm))) {
  console.error('--arm takes react or full.');
  process.exit(2);
}
const agent = defineAgent({
  name: 'compare',
  instructions: `Compare products from their public pages. First read every page in inputs.sources with web_collect.
Then make the table from what the pages say.`,
  tools: [webCollect({ allowPrivate: true }), cleanRecords, makeTable],
  model: { ...model, window: Number(flags.window), timeout: '2h' },
});

/** Whether the planner's first reply passed the checks, and whether any did before its repairs ran out. */
async function planChecks(task) {
  let replies = 0;
  for await (const { type, data } of task.events()) {
    if (type === 'model' && data.purpose === 'plan') replies += 1;
    if (type === 'graph')
      return { firstPlanPassed: data.origin === 'model' && replies === 1, finalPlanPassed: data.origin === 'model' };
  }
  return { firstPlanPassed: false, finalPlanPassed: false };
}

async function run(client, { seed, arm }) {
  const { products, faults } = variation(seed);
  const site = await serveSite({ products, faults });
  const startedAt = Date.now();
  const task = await client.start({
    ...arms[arm],
    goal: 'Compare the price and storage of the products on the pages in inputs.sources, in one Markdown table.',
    inputs: { sources: site.urls },
    interactive: false,
  });
  const { status, reason, output, usage } = await task.result().finally(site.close);
  return {
    seed,
    arm,
    faults: faults.map(({ kind }) => kind),
    model: model.name,
    ...usage,
    ...(arm === 'full' && (await planChecks(task))),
    outcome: status !== 'done' ? reason.code : isComplete(output, products) ? 'complete' : 'wrong_answer',
    seconds: (Date.now() - startedAt) / 1000,
    text: reason?.message ?? output,
  };
}

const saved = flags.out && existsSync(flags.out) ? readFileSync(flags.out, 'utf8').split('\n').filter(Boolean) : [];
const runs = saved.map((line) => JSON.parse(line)).filter((done) => done.model === model.name);
const due = Array.from({ length: Number(flags.variations) }, (_, index) => index + 1)
  .flatMap((seed) => flags.arm.map((arm) => ({ seed, arm })))
  .filter(({ seed, arm }) => !runs.some((done) => done.seed === seed && done.arm === arm));

const { client, close } = await createTestEnvironment({ agents: [agent] });
async function work() {
  for (let next = due.shift(); next; next = due.shift()) {
    const done = await run(client, next);
    runs.push(done);
    if (flags.out) appendFileSync(flags.out, `${JSON.stringify(done)}\n`);
    console.error(`Variation ${done.seed} (${done.faults.join(', ')}), ${done.arm}: ${done.outcome}`);
  }
}
await Promise.all(Array.from({ length: Number(flags.parallel) }, work)).finally(close);
await script?.close();
console.log(`Model: ${model.name}`);
console.table(summarise(runs));
