// The worker under watch. It answers each message from its parent with a sample of what it holds.
import { once } from 'node:events';
import { openSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { createWorker } from 'ynuo/worker';

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const { modelUrl, leak, ...settings } = JSON.parse(process.argv[2]);

function leakAll() {
  const held = new Array(250_000).fill(0);
  openSync(process.execPath);
  setInterval(() => held, 3_600_000);
}

const tool = (name, options) => defineTool({ name, description: name, input: { type: 'object' }, ...options });
const write = { run: ({ key }) => `Saved ${key}`, compensate() {} };
const page = 'The quick brown fox jumps over the lazy dog. '.repeat(220);

const tools = [
  tool('look_up', {
    effect: 'read',
    run({ key }, { requestId }) {
      if (leak) leakAll();
      // The token is masked, which gives the task a placeholder.
      return { key: `${key}-found`, token: requestId, items: [1, 2, 3], text: page.slice(0, 2_000) };
    },
  }),
  tool('save', write),
  tool('save_in_turn', { ...write, resource: { name: 'soak', limit: 1 } }),
  tool('pay', { ...write, approval: true }),
  tool('refuse', { run: () => Promise.reject(new ToolError('It is refused.', { retryable: false })) }),
  tool('fail_once', {
    effect: 'read',
    run: (_args, { attempt }) => (attempt > 1 ? 'Done.' : Promise.reject(new Error('It is down.'))),
  }),
  tool('hang', { effect: 'read', timeout: '2m', run: (_args, { signal }) => sleep(120_000, null, { signal }) }),
  tool('export_pages', { effect: 'read', run: ({ key }) => ({ key, pages: Array(100).fill(page) }) }),
];

const model = { name: 'scripted', baseURL: modelUrl };
const helper = defineAgent({ name: 'helper', description: 'Looks things up.', tools, model });
const agent = defineAgent({ name: 'soak', tools, model, team: [helper], onWaiting() {}, onEnd() {} });
const worker = await createWorker({ agents: [agent], ...settings });

const threads = new BroadcastChannel('soak');
const threadHeaps = new Map();
threads.onmessage = ({ data }) => threadHeaps.set(data.threadId, data.heap);

process.on('message', async () => {
  threads.postMessage('sample');
  await once(threads, 'message');
  // Temporal has a thread for each of its workers, and the others answer meanwhile.
  globalThis.gc();
  await sleep(100);
  const { rss, heapUsed, external } = process.memoryUsage();
  process.send({
    rss,
    heap: heapUsed + external,
    workflowHeap: [...threadHeaps.values()].reduce((sum, heap) => sum + heap, 0),
    descriptors: readdirSync('/dev/fd').length,
    handles: process.getActiveResourcesInfo().length,
  });
});
process.send('ready');
await worker.run();
