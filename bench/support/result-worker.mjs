// A worker for large-results.mjs. Asked for its peak, it answers with the kernel's count, so no spike is missed.
import { setTimeout as sleep } from 'node:timers/promises';
import { defineAgent, defineTool } from 'ynuo';
import { createWorker } from 'ynuo/worker';

const { personal, ...options } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const rowOf = (n, seed) => ({
  id: n,
  order: `order-${seed}-${n}`,
  customer: `Customer ${n % 9_973}`,
  contact: `person${n % 100}@example.com`,
  total: (n % 100_000) / 100,
  paid: n % 3 === 0,
  note: `Parcel ${n} left the depot`,
});

const rows = defineTool({
  name: 'rows',
  description: 'Returns rows, a page at a time as from a database.',
  input: { type: 'object' },
  effect: 'read',
  timeout: '10m',
  async run({ bytes, seed }) {
    const all = [];
    for (let size = 0; size < bytes; await sleep(1)) {
      const page = JSON.stringify(Array.from({ length: 1_000 }, (_, n) => rowOf(all.length + n, seed)));
      all.push(...JSON.parse(page));
      size += page.length;
    }
    return all;
  },
});

const echo = defineTool({
  name: 'echo',
  description: 'Returns its arguments.',
  input: { type: 'object' },
  effect: 'read',
  run: (args) => args,
});

const agents = [defineAgent({ name: 'reader', tools: [rows, echo], redact: { personal } })];
const worker = await createWorker({ agents, ...options });
const running = worker.run();
process.on('message', () => process.send(process.resourceUsage().maxRSS * 1_024));
process.send('ready');
await running;
