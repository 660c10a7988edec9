import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import support from '../../examples/backend/ynuo.config.js';
import { serve } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';

test('the backend example starts a task and prints its result', async ({ onTestFinished }) => {
  // It uses the default queue, which other tests' commands may poll on the shared server.
  const { address, stop } = await startTemporal();
  onTestFinished(stop);
  await serve(support, { address, taskQueue: 'ynuo' });
  const env = { ...process.env, TEMPORAL_ADDRESS: address };
  const { stdout } = await promisify(execFile)(process.execPath, ['examples/backend/start.mjs'], { env });
  expect(stdout).toMatch(/status: 'done',\s+output: \{ refundId: 'refund-\w{8}' \}/);
});
