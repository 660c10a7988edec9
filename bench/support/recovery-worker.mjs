// A worker for recovery.mjs. It puts its name in every request, so that the benchmark knows which one is busy.
import { defineAgent, defineTool } from 'ynuo';
import { createWorker } from 'ynuo/worker';
import { pretendOwnMachine } from './own-machine.mjs';

const { name, serviceUrl, modelUrl, home, taskQueue, isApart } = JSON.parse(process.argv[2]);
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

if (isApart) pretendOwnMachine();

const write = {
  description: 'Makes one change.',
  input: { type: 'object' },
  delivery: 'at-least-once',
  run: async (_args, { stepId, signal }) =>
    (await fetch(`${serviceUrl}/${name}/${stepId}`, { method: 'POST', signal })).text(),
};
const tools = [defineTool({ ...write, name: 'write' }), defineTool({ ...write, name: 'write_locally', local: true })];
const agent = defineAgent({ name: 'writer', tools, model: { name, baseURL: modelUrl } });
const worker = await createWorker({ agents: [agent], home, taskQueue, databaseUrl: false });
const running = worker.run();
process.send('ready');
await running;
process.exit();
