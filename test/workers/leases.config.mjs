import { existsSync, writeFileSync } from 'node:fs';
import { defineAgent, defineTool } from 'ynuo';

const { SERVICE_URL, MODEL_URL } = process.env;
const common = { description: 'For the test.', input: { type: 'object' }, timeout: '1m', delivery: 'at-least-once' };
const pause = (milliseconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);

async function post({ blockFor = 0 }, { taskId, signal }) {
  await fetch(`${SERVICE_URL}/${taskId}`, { signal });
  pause(blockFor);
}

/** Blocks the event loop for as long as the file exists. */
function block({ file }) {
  writeFileSync(file, '');
  while (existsSync(file)) pause(20);
}

const tools = [
  defineTool({ ...common, name: 'post', run: post }),
  defineTool({ ...common, name: 'post_locally', local: true, timeout: '10s', run: post }),
  defineTool({ ...common, name: 'block', run: block }),
  defineTool({ ...common, name: 'spin', effect: 'read', timeout: '1s', retries: 0, run: block }),
];

export default [
  defineAgent({ name: 'plain', tools }),
  defineAgent({ name: 'thinking', model: { name: 'scripted', baseURL: MODEL_URL } }),
];
