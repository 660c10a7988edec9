// What Temporal Cloud would bill for a task, by https://docs.temporal.io/cloud/actions. A proxy counts heartbeats
// and queries, and the rest is in the histories of all workflows that the task caused.
import { once } from 'node:events';
import { connect, createServer } from 'node:http2';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { createClient } from 'ynuo/client';
import { createConsole } from 'ynuo/http';
import { atMost, units } from '../support/figures.mjs';
import { toolName } from '../support/links.mjs';
import { kindOf } from '../support/replies.mjs';
import { newTask } from '../support/rig.mjs';
import { planOf } from '../ynuo/plan.mjs';

const billedEvents = [
  'workflowExecutionStarted',
  'activityTaskScheduled',
  'timerStarted',
  'workflowExecutionSignaled',
  'workflowExecutionUpdateAccepted',
];

async function countingProxy(address) {
  const upstream = connect(`http://${address}`).on('error', () => {});
  const proxy = { billed: 0, close: () => [server.close(), upstream.destroy()] };
  const server = createServer().on('stream', (stream, headers) => {
    if (/\/(RecordActivityTaskHeartbeat|QueryWorkflow)$/.test(headers[':path'])) proxy.billed += 1;
    const forwarded = upstream.request(headers).on('error', () => stream.destroy());
    const trailers = {};
    forwarded.on('trailers', (given) => Object.assign(trailers, given));
    forwarded.on('response', (given) => {
      if (stream.destroyed) return;
      // An error comes as headers alone.
      if ('grpc-status' in given) return stream.respond(given, { endStream: true });
      stream.respond(given, { waitForTrailers: true });
      forwarded.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('error', () => forwarded.destroy()).pipe(forwarded);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return Object.assign(proxy, { address: `127.0.0.1:${server.address().port}` });
}

/** The local activities of one workflow task count as one action, and each retry of an activity as another. */
function countBilled(events) {
  const plain = events.filter((event) => billedEvents.some((type) => event[`${type}EventAttributes`]));
  const batches = events.flatMap(({ markerRecordedEventAttributes: marker }) =>
    marker?.markerName === 'core_local_activity' ? [String(marker.workflowTaskCompletedEventId)] : [],
  );
  const retries = events.map((event) => (event.activityTaskStartedEventAttributes?.attempt ?? 1) - 1);
  return plain.length + new Set(batches).size + retries.reduce((sum, count) => sum + count, 0);
}

/** Gives `work` a function that runs something and counts what that was billed. */
async function withMeter(rig, options, work) {
  const proxy = await countingProxy(rig.address);
  const connection = await Connection.connect({ address: rig.address });
  const { workflow } = new Client({ connection });
  const shared = { address: proxy.address, taskQueue: 'ynuo' };
  const worker = await rig.spawn('ynuo', { ...options, ...shared });
  const clients = {
    'with the store': await createClient({ ...shared, home: worker.home }),
    'without the store': await createClient({ ...shared, home: join(rig.folder, 'empty') }),
  };
  const total = async () => {
    // A list shows a new workflow a moment late.
    await sleep(1_500);
    const sum = { actions: proxy.billed, upserts: 0 };
    for await (const { workflowId, runId } of workflow.list()) {
      const { events } = await workflow.getHandle(workflowId, runId).fetchHistory();
      sum.actions += countBilled(events);
      sum.upserts += events.filter((event) => event.upsertWorkflowSearchAttributesEventAttributes).length;
    }
    return sum;
  };
  const meter = async (figure, limit, run) => {
    const before = await total();
    await run();
    const after = await total();
    const [actions, upserts] = [after.actions - before.actions, after.upserts - before.upserts];
    return [
      { figure, values: { ynuo: actions }, unit: units.count, target: atMost(limit, actions) },
      {
        figure: 'Upserts on top, where the server has the search attributes',
        values: { ynuo: upserts },
        unit: units.count,
      },
    ];
  };
  try {
    return await work({ meter, worker, clients });
  } finally {
    await Promise.all([...Object.values(clients).map((client) => client.close()), connection.close(), worker.kill()]);
    proxy.close();
  }
}

async function readAll(parts) {
  const all = [];
  for await (const part of parts) all.push(part);
  return all;
}

/** Makes the calls of an open page, far more often than the page does. */
async function keepConsoleOpen(client, task, ms) {
  const handler = createConsole({ client, authorize: () => ({ principal: { id: 'staff' }, scope: 'all' }) });
  const signal = AbortSignal.timeout(ms);
  const call = async (name, input) => {
    const query = new URLSearchParams({ ynuo: name, input: JSON.stringify(input) });
    const headers = { 'x-ynuo-console': '1' };
    const response = await handler(new Request(`http://localhost/?${query}`, { headers, signal }));
    if (!response.ok && !signal.aborted) throw new Error(`${name} gave ${await response.text()}`);
    await response.text().catch(() => {});
  };
  const poll = async () => {
    for (; !signal.aborted; await sleep(200))
      await Promise.all([
        call('inbox', { count: 50 }),
        call('tasks', { count: 50, only: 'open' }),
        call('task', { task }),
      ]);
  };
  await Promise.all([
    poll(),
    readAll(client.task(task).watch({ signal })).catch((error) => signal.aborted || Promise.reject(error)),
  ]);
}

const tasks = {
  title: 'Billable actions of a task',
  contenders: ['ynuo'],
  repeats: 1,
  measure: (rig, { tiny }) =>
    withMeter(rig, { effect: 'write', timeout: '1m' }, async ({ meter, worker, clients }) => {
      const client = clients['with the store'];
      const ms = tiny ? 600 : 30_000;
      const rows = [
        await meter('One model call of 30 s', 6, () => worker.run({ length: 0, mode: 'direct', modelMs: ms })),
        await meter('One tool call of 30 s', 6, () => worker.run({ length: 1, givenPlan: true, toolMs: ms })),
      ];
      await worker.ask('setTool', { toolMs: 200 });
      const follow = async () => {
        const task = await client.start({ plan: planOf(newTask({ length: 10 })) });
        const results = (await readAll(task.watch())).filter(({ type }) => type === 'tool_result');
        if (results.length !== 10) throw new Error(`The follower saw ${results.length} results.`);
      };
      rows.push(await meter('10 writes, followed', 13, follow));
      const waiting = await client.start({ plan: { steps: [{ id: 'ask', wait: { question: 'Go on?' } }] } });
      for await (const { type } of waiting.events()) if (type === 'waiting') break;
      rows.push(
        await meter('The console, open on a waiting task', 0, () => keepConsoleOpen(client, waiting.id, 3 * ms)),
      );
      return rows.flat();
    }),
};

const longAnswer = `Here${' it'.repeat(299)}`;

const chatTurn = {
  title: 'Billable actions of a chat turn with one read and 300 pieces, 10 ms apart',
  contenders: ['ynuo'],
  repeats: 1,
  answer(body) {
    const code = [`page = ${toolName}({link: '${newTask({ length: 1 }).links[0]}'})`];
    return { text: kindOf(body) === 'plan' ? JSON.stringify({ code, answer: '' }) : longAnswer };
  },
  measure: (rig, { tiny }) =>
    withMeter(rig, {}, async ({ meter, worker, clients }) => {
      await worker.ask('setTool', {});
      const rows = [];
      for (const [name, client] of Object.entries(clients)) {
        rig.model.begin('ynuo', { modelMs: 300, tokenMs: tiny ? 0 : 10 });
        const turn = async () => {
          const task = await client.send({ agent: 'bench', session: name, text: 'What is behind my link?' });
          const parts = await readAll(task.stream());
          const text = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
          if (text !== longAnswer || !parts.some(({ type }) => type === 'tool_result'))
            throw new Error(`The turn gave "${text.slice(0, 80)}".`);
        };
        rows.push(...(await meter(`The turn, ${name}`, name === 'with the store' ? 10 : 25, turn)));
      }
      return rows;
    }),
};

export const billableActions = { 'billable-actions': tasks, 'billable-chat': chatTurn };
