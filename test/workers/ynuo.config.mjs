import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool, ToolError } from 'ynuo';

const tool = (name, run, options) =>
  defineTool({ name, description: `Runs ${name}.`, effect: 'read', input: { type: 'object' }, run, ...options });

async function untilFile({ file }, { signal }) {
  appendFileSync('calls.log', `${file} started\n`);
  signal.addEventListener('abort', () => appendFileSync('calls.log', `${file} stopped\n`));
  while (!existsSync(file)) await sleep(25, undefined, { signal });
  return file;
}

export default defineAgent({
  name: 'clerk',
  model: process.env.MODEL_URL && { name: 'small', baseURL: process.env.MODEL_URL, prices: { input: 2, output: 10 } },
  tools: [
    tool('echo', ({ value }) => value),
    tool('flaky', ({ message }, { attempt }) => {
      if (attempt === 1) throw new ToolError(`${message} ${process.env.SHOP_TOKEN}`, { retryAfter: 10 });
      return 'a private result';
    }),
    tool('fax', () => Promise.reject(new Error('The line went dead.')), { effect: 'write', delivery: 'at-most-once' }),
    tool('slow_read', untilFile, { timeout: '2m' }),
    tool('slow_write', untilFile, { timeout: '2m', effect: 'write', delivery: 'at-most-once' }),
  ],
});
