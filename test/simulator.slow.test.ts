import { expect, test } from 'vitest';
import { describeViolation } from '../bench/scenarios/report.mjs';
import { simulate } from '../bench/simulator/pool.mjs';

test('the invariants hold in 1,000 simulated scenarios', { timeout: 600_000 }, async () => {
  const { scenarios, failures, tally } = await simulate({ seed: '1', count: 1_000, processes: 1 });
  const broken = failures.flatMap(({ scenario, violations }) =>
    violations.map((violation) => `Seed ${scenario.seed}, ${describeViolation(violation)}`),
  );
  expect(broken, 'To reduce one: npm run simulate -- --only SEED').toEqual([]);
  expect(scenarios).toBe(1_000);
  for (const trouble of ['deaths', 'regroupings', 'lost workflow tasks with local calls'])
    expect(tally.Simulated[trouble], trouble).toBeGreaterThan(10);
});

test('a seed gives one digest, however many processes share it, and another seed gives another', async () => {
  const digestOf = async (seed, processes) => (await simulate({ seed, count: 30, processes })).digest;
  const digest = await digestOf('a', 1);
  expect(await digestOf('a', 2)).toBe(digest);
  expect(await digestOf('b', 1)).not.toBe(digest);
});
