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

function planOf({ steps, result }) {
  const operand = (value) => (typeof value === 'number' ? value : `{{steps.${value.$ref}}}`);
  return {
    steps: steps.map(({ id, tool, args }) => ({ id, tool, args: { a: operand(args.a), b: operand(args.b) } })),
    output: `{{steps.${result}}}`,
  };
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
  await mapFewAtOnce(cases, async (entry) => {
    const { status, output } = await (await ynuo.start({ plan: planOf(entry) })).result();
    const error = Math.abs(output - entry[answer]) / Math.max(1, Math.abs(entry[answer]));
    if (status === 'done' && error <= 1e-6) right.push(entry.id);
  });
  expect(right.sort()).toEqual(cases.map(({ id }) => id).sort());
});
