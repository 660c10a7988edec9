import { writeFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'ynuo';

const common = { description: 'For the test.', input: { type: 'object' } };
const pay = defineTool({ ...common, name: 'pay', approval: true, run: () => 'paid' });
const compute = defineTool({
  ...common,
  name: 'compute',
  effect: 'read',
  timeout: '1m',
  run({ marker }) {
    writeFileSync(marker, '');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 12_000);
  },
});

export default [defineAgent({ name: 'a', tools: [pay, compute] })];
