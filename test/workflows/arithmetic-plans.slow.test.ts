import { expect, test } from 'vitest';
import { defineAgent, defineTool } from 'ynuo';
import { mapFewAtOnce } from '../support/few-at-once.js';
import { serve } from '../support/harness.js';
import { hasData, readJson, readJsonLines } from '../support/shared-data.js';

const operations = {
  add: (a, b) => a + b,
  subtract: (a, b) => a - b,
  multiply: (a, b) => a * b,
  divide: (a, b) => a / b,
};

/** Beginning and closing a task costs as much as these few steps, so one task runs several plans side by side. */
const plansPerTask = 10;

function planOf(cases) {
  const stepsOf = ({ steps }, n) => {
    const operand = (value) => (typeof value === 'number' ? value : `{{steps.p${n}_${value.$ref}}}`);
    return steps.map(({ id, tool, args }) => ({
      id: `p${n}_${id}`,
      tool,
      args: { a: operand(args.a), b: operand(args.b) },
    }));
  };
  return { steps: cases.flatMap(stepsOf), output: cases.map(({ result }, n) => `{{steps.p${n}_${result}}}`) };
}

test.skipIf(!hasData('plans')).each([
  ['plans.jsonl', 'gold'],
  ['model-plans.jsonl', 'modelAnswer'],
])('every plan in %s gives its recorded answer through Temporal', { timeout: 600_000 }, async (file, answer) => {
  const tools = readJson('plans', 'tools.json').map(({ name, description, parameters }) =>
    defineTool({ name, description, input: parameters, effect: 'read', run: ({ a, b }) => operations[name](a, b) }),
  );
  const { ynuo } = await serve(defineAgent({ name: 'calculator', tools }));
  const cases = readJsonLines('plans', file);
  const right = [];
  const batches = Array.from({ length: Math.ceil(cases.length / plansPerTask) }, (_, n) =>
    cases.slice(n * plansPerTask, (n + 1) * plansPerTask),
  );
  await mapFewAtOnce(batches, async (batch) => {
    const { status, output } = await (await ynuo.start({ plan: planOf(batch) })).result();
    for (const [n, entry] of batch.entries()) {
      const error = Math.abs(output[n] - entry[answer]) / Math.max(1, Math.abs(entry[answer]));
      if (status === 'done' && error <= 1e-6) right.push(entry.id);
    }
  });
  expect(right.sort()).toEqual(cases.map(({ id }) => id).sort());
});
