import { expect, onTestFinished, test } from 'vitest';
import { generate } from '../bench/scenarios/generate.mjs';
import { describeViolation } from '../bench/scenarios/report.mjs';
import { startServer } from '../bench/scenarios/server.mjs';
import { runScenarios } from '../bench/scenarios/suite.mjs';

test('the invariants hold in 30 generated scenarios', { timeout: 600_000 }, async () => {
  const server = await startServer();
  onTestFinished(() => server.stop());
  const scenarios = Array.from({ length: 30 }, (_, index) => generate(`1:${index}`));
  const outcomes = await runScenarios(server, scenarios);

  const broken = outcomes.flatMap(({ scenario, violations }) =>
    violations.map((violation) => `Seed ${scenario.seed}, ${describeViolation(violation)}`),
  );
  expect(broken, 'To reduce one: npm run bench:scenarios -- --only SEED').toEqual([]);

  const records = outcomes.map(({ record }) => record);
  expect(new Set(records.map(({ result }) => result.status))).toEqual(new Set(['done', 'failed', 'aborted']));
  expect(records.map(({ disturbance }) => disturbance?.open && disturbance.name)).toEqual(
    expect.arrayContaining(['kill', 'deploy']),
  );
  expect(records.some(({ histories }) => histories.some(({ continued }) => continued))).toBe(true);
});
