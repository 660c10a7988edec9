// How many of the programs that a model writes for 200 varied jobs are accepted the first time. Nothing is run.
import { appendFileSync } from 'node:fs';
import { Command } from 'commander';
import { defineTool } from 'ynuo';
import { readWrittenPlan, wireSchema } from '../../dist/agent/planning/ask-planner.js';
import { compilePlan } from '../../dist/agent/planning/code/compile-plan.js';
import { firstPlanRules, plannerPrompt } from '../../dist/agent/planning/planner-prompt.js';
import { describeCatalogue } from '../../dist/agent/routing/describe-tool.js';
import { checkPlan } from '../../dist/define/plans/check-plan.js';
import { renderPrompt } from '../../dist/runtime/prompts/fit-prompt.js';
import { languageRule } from '../../dist/runtime/prompts/sections.js';
import { domains } from './jobs.mjs';

const program = new Command('npm run bench:programs:accepted --')
  .option('--only <domains...>', 'the jobs of these domains alone')
  .option('--out <file>', 'adds a line of JSON for each job')
  .parse();
const flags = program.opts();
const { OPENAI_BASE_URL: url = 'https://api.openai.com/v1', OPENAI_API_KEY: key, YNUO_MODEL: model } = process.env;
if (!model) program.error('This needs a model. Set YNUO_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL.');
const { Agent, fetch } = await import('undici');
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

async function tryJob(domain, tools, job) {
  const sections = [
    { title: 'Tools', value: describeCatalogue([...tools.values()]) },
    { title: 'Request', value: job },
    { title: 'Your job', value: `${firstPlanRules({ mayAsk: false })}\n\nIt is now 2027-01-04T09:00Z (Monday).` },
  ];
  const messages = renderPrompt(
    { system: plannerPrompt({ hasAgents: false, language: languageRule(job) }), sections },
    100_000,
  );
  const format = { type: 'json_schema', json_schema: { name: 'plan', strict: true, schema: wireSchema } };
  const headers = { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) };
  const body = JSON.stringify({ model, messages, response_format: format });
  const reply = await (await fetch(`${url}/chat/completions`, { method: 'POST', headers, body, dispatcher })).json();
  const { code = [], problem = 'It wrote no code.' } = readWrittenPlan(reply.choices[0].message.content, false);
  const context = { tools, agents: [], inputs: {}, author: 'model', goals: [{ id: 'goal', text: job }] };
  const { plan, problems, partial } = compilePlan(code, context);
  const checked = await checkPlan(plan, context);
  const faults =
    code.length === 0
      ? [problem]
      : problems.length > 0
        ? problems
        : (checked.problems ?? []).map(({ message }) => message);
  const outcome = { domain, job, code, faults, partial, hasGroup: plan.steps.some((step) => step.steps) };
  if (flags.out) appendFileSync(flags.out, `${JSON.stringify(outcome)}\n`);
  return outcome;
}

const outcomes = await Promise.all(
  domains
    .filter(({ name }) => flags.only?.includes(name) ?? true)
    .flatMap(({ name, tools, jobs }) => {
      const defined = new Map(tools.map((tool) => [tool.name, defineTool({ ...tool, run: () => null })]));
      return jobs.map((job) => tryJob(name, defined, job));
    }),
);
const count = (test) => outcomes.filter(test).length;
for (const { job, faults } of outcomes) if (faults.length > 0) console.log(`${job}\n  ${faults[0]}`);
console.log(
  `Model: ${model}. Accepted the first time: ${count(({ faults }) => faults.length === 0)} of ${outcomes.length}.`,
);
console.log(
  `${count(({ hasGroup }) => hasGroup)} have a group, and ${count(({ partial }) => partial)} end with $more().`,
);
