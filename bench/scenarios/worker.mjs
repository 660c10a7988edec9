// A worker whose tools ask the service how to behave. It gets ready, and takes work only once its parent says so.
import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { createWorker } from 'ynuo/worker';
import { agentName, helperName, resourceName, timeouts, toolIn, tools } from './tools.mjs';

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const { release, serviceUrl, modelUrl, ...settings } = JSON.parse(process.argv[2]);

async function post(body, signal) {
  const sent = request(serviceUrl, { method: 'POST', signal });
  // An abort after the reply has begun is reported by the reply.
  sent.on('error', () => {}).end(JSON.stringify(body));
  const [response] = await once(sent, 'response');
  return json(response);
}

function toolOf(name, timeout) {
  const { effect, input, delivery, approval, untrusted, shared, reconciles, final } = toolIn(release, name);
  const send = async (action, args, { context, requestId, attempt, deadline, signal, waitFor }, undoes) => {
    const call = { run: context.run, action, tool: name, args, requestId, attempt, deadline, release, undoes };
    let reply = await post(call, signal);
    if (reply.before) {
      const { block = 0, ignoreSignal } = reply.before;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, block);
      reply = await post({ ...call, prepared: true }, ignoreSignal ? undefined : signal);
    }
    if (reply.refusal) throw new ToolError(reply.refusal, { retryable: reply.retryable });
    if (reply.error) throw new Error(reply.error);
    return reply.event ? waitFor(reply.event, { timeout: reply.timeout }) : reply.output;
  };
  return defineTool({
    name,
    description: name,
    effect,
    input,
    delivery,
    approval,
    untrusted,
    timeout,
    retries: 1,
    run: (args, context) => send('run', args, context),
    ...(shared && { resource: { name: ({ run }) => resourceName(run), limit: 1 } }),
    ...(reconciles && { reconcile: (args, context) => send('reconcile', args, context) }),
    ...(effect === 'write' &&
      !final && { compensate: (args, output, context) => send('undo', args, context, output?.receipt) }),
  });
}

// The model's name tells the one scripted server whose script to follow.
const model = ({ run }) => ({ name: run, baseURL: modelUrl });

/** It is still being retried when most commands come. */
function onWaiting(_wait, { attempt }) {
  if (attempt < 3) throw new Error('The chat is down.');
}

const agents = Object.entries(timeouts).flatMap(([timeout, milliseconds]) => {
  const own = Object.keys(tools).flatMap((name) => (toolIn(release, name).absent ? [] : [toolOf(name, milliseconds)]));
  const team = [defineAgent({ name: helperName(timeout), description: 'Follows a script.', tools: own, model })];
  return [
    defineAgent({ name: agentName({ timeout }), tools: own, team, onWaiting }),
    defineAgent({ name: agentName({ timeout, model }), tools: own, team, model }),
  ];
});

// On a full machine, workflow tasks that a worker takes all at once time out together, and are then replayed.
const workerOptions = { maxConcurrentWorkflowTaskExecutions: 6, stickyQueueScheduleToStartTimeout: '4s' };
const worker = await createWorker({ agents, workerOptions, ...settings });
process.send('ready');
await once(process, 'message');
await worker.run();
