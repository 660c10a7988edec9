// A server for each slow file. One that they shared would fill with their workflows, and slow down all later files.
import { afterAll } from 'vitest';
import { startTemporal } from './temporal-server.js';

const { address, child } = await startTemporal();
process.env.TEST_TEMPORAL_ADDRESS = address;

// It has nothing to save.
const stop = () => child.kill('SIGKILL');
const stopWithProcess = () => {
  stop();
  process.kill(process.pid, 'SIGTERM');
};

// No hook runs for a file whose tests are all skipped, so its server lasts until Vitest ends the process.
process.once('SIGTERM', stopWithProcess);
afterAll(() => {
  process.off('SIGTERM', stopWithProcess);
  delete process.env.TEST_TEMPORAL_ADDRESS;
  stop();
});
