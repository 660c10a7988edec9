// A worker for recovery.mjs. It puts its name in every request, so that the benchmark knows which one is busy.
import { defineAgent, defineTool } from 'ynuo';
import { createWorker } from 'ynuo/worker';

const { name, serviceUrl, modelUrl, home, taskQueue } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const write = defineTool({
  name: 'write',
  description: 'Makes one change.',
  input: { type: 'object' },
  run: async (_args, { stepId, signal }) =>
    (await fetch(`${serviceUrl}/${name}/${stepId}`, { method: 'POST', signal })).text(),
});
const agent = defineAgent({ name: 'writer', tools: [write], model: { name, baseURL: modelUrl } });
const worker = await createWorker({ agents: [agent], home, taskQueue, databaseUrl: false });
const running = worker.run();
process.send('ready');
await running;
process.exit();
