import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { temporalOptions } from '../../dist/workers/temporal-options.js';
import { connect } from '../support/harness.js';

test("Temporal still takes the undeclared option that lets the sandbox outlast a worker's freeze", async () => {
  const { address, taskQueue } = await connect();
  const connection = await NativeConnection.connect({ address });
  const worker = await Worker.create(await temporalOptions({ connection, taskQueue }));
  await worker.runUntil(Promise.resolve());
  await connection.close();
  expect(worker.options.isolateExecutionTimeoutMs).toBe(600_000);
});
