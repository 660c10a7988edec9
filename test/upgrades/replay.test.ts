import { readFileSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { prebuiltBundlePath } from '../../dist/workers/temporal-options.js';
import '../support/harness.js';
import { recorded, recordings } from './recordings.js';
import { scenarios } from './scenarios.js';

const code = readFileSync(prebuiltBundlePath, 'utf8');
const runsOf = (name) => JSON.parse(recorded(name).toString());

async function replayErrors(runs, bundle) {
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: { code: bundle } }, runs))
    if (error) errors.push(error.message);
  return errors;
}

test('every scenario has a recording', () => {
  const names = recordings('histories').map((name) => name.replace(/^histories\/[\d.]+-|\.json$/g, ''));
  expect(names).toEqual(expect.arrayContaining(Object.keys(scenarios)));
});

test.each(recordings('histories'))('%s replays', async (name) => {
  const runs = runsOf(name);
  expect(runs.length).toBeGreaterThan(0);
  expect(await replayErrors(runs, code)).toEqual([]);
});

test('a workflow that no longer does what its history says is caught', async () => {
  const changed = code.replaceAll("'closeTask'", "'recordEvents'");
  expect(await replayErrors(runsOf('histories/0.1.0-direct.json'), changed)).toEqual([
    expect.stringMatching(/nondeterminism/i),
  ]);
});
