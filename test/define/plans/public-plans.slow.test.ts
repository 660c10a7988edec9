import { expect, test } from 'vitest';
import { dependenciesOf } from '../../../src/core/plans/references.js';
import { hasData, readJson, readJsonLines } from '../../support/shared-data.js';
import { problemsOf, tool } from './support.js';

test.skipIf(!hasData('plans'))('every arithmetic plan passes, with the dependencies that it records', async () => {
  const tools = readJson('plans', 'tools.json').map(({ name, parameters }) =>
    tool(name, { input: parameters, output: { type: 'number' } }),
  );
  const records = [...readJsonLines('plans', 'plans.jsonl'), ...readJsonLines('plans', 'model-plans.jsonl')];
  const convert = (value) => (value.$ref ? `{{steps.${value.$ref}}}` : value);
  expect(records).toHaveLength(1214);
  for (const record of records) {
    const steps = record.steps.map(({ id, tool, args }) => ({
      id,
      tool,
      args: { a: convert(args.a), b: convert(args.b) },
    }));
    expect(await problemsOf({ steps, output: `{{steps.${record.result}}}` }, {}, tools), record.id).toEqual([]);
    expect(steps.map((step) => new Set(dependenciesOf(step)))).toEqual(
      record.steps.map((step) => new Set(step.dependsOn)),
    );
  }
});

test.skipIf(!hasData('plans-nested'))(
  'nested API plans are refused for their defects, and for nothing else',
  async () => {
    const groups = readJson('plans-nested', 'tools.json');
    const causes = {
      'unknown-tool': 'unknown tool',
      'duplicate-step-id': 'duplicate ID',
      'reference-to-undefined-or-later-step': 'unknown step',
    };
    const convert = (value) => JSON.parse(JSON.stringify(value).replace(/\$(var\d+[^$"]*)\$/g, '{{steps.$1}}'));
    const records = readJsonLines('plans-nested', 'plans.jsonl');
    expect(records.filter(({ defects }) => defects.length > 0)).toHaveLength(10);
    for (const { id, group, steps, result, defects } of records) {
      const plan = convert({ steps: steps.map(({ id, tool, args }) => ({ id, tool, args })), output: result });
      const problems = await problemsOf(
        plan,
        {},
        groups[group].map(({ name }) => tool(name)),
      );
      const found = Object.keys(causes).filter((defect) =>
        problems.some((problem) => problem.includes(causes[defect])),
      );
      expect(found, id).toEqual(defects);
      expect(problems.length > 0, id).toBe(defects.length > 0);
    }
  },
);
