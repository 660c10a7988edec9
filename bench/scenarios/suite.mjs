import { Batch } from './batch.mjs';
import { violationsOf } from './check.mjs';
import { disturbanceOf } from './commands.mjs';
import { replayHistories } from './histories.mjs';

export const defaults = { batchSize: 60, concurrency: 2, workers: 1, patience: 30_000 };

/**
 * Runs and checks scenarios, `concurrency` batches at a time. Returns `{ scenario, record, violations }` for each.
 * One that asks for no kill or deploy still suffers those of its batch, unless `apart` is set.
 */
export async function runScenarios(server, scenarios, options = {}) {
  const { batchSize, concurrency, apart, onBatch, ...settings } = { ...defaults, ...options };
  const groups = { kill: [], deploy: [], none: [] };
  for (const scenario of scenarios) {
    const smaller = groups.kill.length < groups.deploy.length ? 'kill' : 'deploy';
    groups[disturbanceOf(scenario) ?? (apart ? 'none' : smaller)].push(scenario);
  }
  const batches = [];
  while (Object.values(groups).some((group) => group.length > 0))
    for (const group of Object.values(groups)) if (group.length > 0) batches.push(group.splice(0, batchSize));

  const outcomes = new Map();
  const lane = async () => {
    while (batches.length > 0) {
      const records = await new Batch(server, settings).play(batches.shift());
      await replayHistories(records.flatMap(({ histories }) => histories));
      const checked = records.map((record) => ({
        scenario: record.scenario,
        record,
        violations: violationsOf(record),
      }));
      for (const outcome of checked) outcomes.set(outcome.scenario, outcome);
      onBatch?.(checked);
    }
  };
  await Promise.all(Array.from({ length: concurrency }, lane));
  return scenarios.map((scenario) => outcomes.get(scenario));
}
