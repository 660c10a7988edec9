// A server for each slow file. One that they shared would fill with their workflows, and slow down all later files.
import { afterAll } from 'vitest';
import { startTemporal } from './temporal-server.js';

const { address, child } = await startTemporal();
process.env.TEST_TEMPORAL_ADDRESS = address;

// It has nothing to save.
afterAll(() => {
  delete process.env.TEST_TEMPORAL_ADDRESS;
  child.kill('SIGKILL');
});
