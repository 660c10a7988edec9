// A worker whose tools call the service. It gets ready, and takes work only once its parent says so.
import { once } from 'node:events';
import { Worker } from '@temporalio/worker';
import { defineAgent, defineTool } from 'ynuo';
import { createWorker } from 'ynuo/worker';
import { clerkSteps, resource } from './tasks.mjs';

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

const { serviceUrl, ...settings } = JSON.parse(process.argv[2]);

function tool(name, options = {}) {
  const request =
    (action) =>
    async (args, { context, requestId, attempt, signal }) => {
      const { effect = 'write', delivery } = options;
      const body = JSON.stringify({ ...args, task: context.task, action, effect, delivery, requestId, attempt });
      return (await fetch(serviceUrl, { method: 'POST', body, signal })).json();
    };
  return defineTool({
    name,
    description: name,
    input: { type: 'object' },
    timeout: '8s',
    retries: 10,
    settles: 0,
    run: request('run'),
    ...(options.delivery && { reconcile: request('reconcile') }),
    ...options,
  });
}

/**
 * Tells the parent of events that this worker is given before their workflow task. The history has then grown, but its
 * size in bytes is still that of the task before, since only the start of a task states it.
 */
function reportEarlyEvents() {
  const { handleActivation } = Worker.prototype;
  const latest = new Map();
  Worker.prototype.handleActivation = function (workflow, input) {
    const { activation } = input;
    const { runId, jobs, isReplaying, historyLength: length } = activation;
    const size = Number(activation.historySizeBytes);
    const before = latest.get(runId);
    latest.set(runId, { length, size });
    if (isReplaying && size === before?.size && length > before.length) {
      const events = jobs.filter((job) => !(job.queryWorkflow || job.removeFromCache || job.resolveActivity?.isLocal));
      if (events.length > 0) process.send({ early: events.map(({ variant }) => variant) });
    }
    return handleActivation.call(this, workflow, input);
  };
}

const [repeatable, single] = [{ delivery: 'at-least-once' }, { delivery: 'at-most-once' }];
const tools = [
  tool('read', { effect: 'read' }),
  tool('put', repeatable),
  tool('send', single),
  tool('pay', { ...single, approval: true }),
  tool('print', { ...repeatable, resource }),
  tool('read_local', { effect: 'read', local: true }),
  tool('put_local', { ...repeatable, local: true }),
  tool('send_local', { ...single, local: true }),
];
const clerk = defineAgent({ name: 'clerk', tools, templates: { job: { steps: clerkSteps } } });

reportEarlyEvents();
const worker = await createWorker({ agents: [defineAgent({ name: 'office', tools, team: [clerk] })], ...settings });
process.send('ready');
await once(process, 'message');
await worker.run();
process.exit();
