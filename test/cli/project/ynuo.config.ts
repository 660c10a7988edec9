import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { z } from 'zod';

console.log('the config says hello');

const record = (line: string) => appendFileSync('calls.log', `${line}\n`);

const echo = defineTool({
  name: 'echo',
  description: 'Returns its value.',
  effect: 'read',
  input: z.object({ value: z.unknown(), times: z.number().optional() }),
  run({ value, times }) {
    console.log('a tool says hello');
    return times ? String(value).repeat(times) : value;
  },
});

const gate = defineTool({
  name: 'gate',
  description: 'Returns once a file exists.',
  effect: 'read',
  timeout: '2 minutes',
  input: z.object({ file: z.string() }),
  async run({ file }, { signal }) {
    while (!existsSync(file)) await sleep(50, undefined, { signal });
    return 'opened';
  },
});

const fail = defineTool({
  name: 'fail',
  description: 'Fails for good.',
  effect: 'read',
  input: z.object({ message: z.string() }),
  run({ message }) {
    throw new ToolError(message, { retryable: false });
  },
});

const pay = defineTool({
  name: 'pay',
  description: 'Pays an amount.',
  input: z.object({ amount: z.number() }),
  approval: ({ amount }) => amount > 100,
  run({ amount }) {
    record(`pay ${amount}`);
    return `paid ${amount}`;
  },
  compensate: ({ amount }) => record(`refund ${amount}`),
});

const fax = defineTool({
  name: 'fax',
  description: 'Sends a fax, and never hears back.',
  input: z.object({}),
  delivery: 'at-most-once',
  run() {
    throw new Error('The line went dead.');
  },
});

export default defineAgent({
  name: 'clerk',
  tools: [echo, gate, fail, pay, fax],
  templates: [
    {
      name: 'lookup',
      inputs: { code: { type: 'string' }, count: { type: 'integer', default: 1 } },
      steps: [{ id: 'look', tool: 'echo', args: { value: ['{{inputs.code}}', '{{inputs.count}}'] } }],
    },
  ],
});
