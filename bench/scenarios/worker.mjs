// A worker process. It gets ready, and takes work only once its parent says so.
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { createWorker } from 'ynuo/worker';
import { agentsOf } from './agents.mjs';
import { timeouts, tools } from './tools.mjs';

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const { release, serviceUrl, modelUrl, ...settings } = JSON.parse(process.argv[2]);

async function post(body, signal) {
  const sent = request(serviceUrl, { method: 'POST', signal });
  // An abort after the reply has begun is reported by the reply.
  sent.on('error', () => {}).end(JSON.stringify(body));
  const [response] = await once(sent, 'response');
  return json(response);
}

const block = (milliseconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);

// The model's name tells the one scripted server whose script to follow.
const model = ({ run }) => ({ name: run, baseURL: modelUrl });

const agents = Object.keys(timeouts).flatMap((timeout) =>
  agentsOf(timeout, Object.keys(tools), { release, post, block, model }),
);

// On a full machine, workflow tasks that a worker takes all at once time out together, and are then replayed.
const workerOptions = { maxConcurrentWorkflowTaskExecutions: 6, stickyQueueScheduleToStartTimeout: '4s' };
const worker = await createWorker({ agents, workerOptions, ...settings });
process.send('ready');
await once(process, 'message');
await worker.run();
