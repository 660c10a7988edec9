// What Temporal Cloud would bill for a task, by https://docs.temporal.io/cloud/actions. A proxy counts the heartbeats.
import { once } from 'node:events';
import { connect, createServer } from 'node:http2';
import { atMost, units } from '../support/figures.mjs';
import { historyEvents } from '../support/sizes.mjs';

const billedEvents = [
  'workflowExecutionStarted',
  'activityTaskScheduled',
  'timerStarted',
  'upsertWorkflowSearchAttributes',
  'workflowExecutionSignaled',
  'workflowExecutionUpdateAccepted',
];

async function countingProxy(address) {
  const upstream = connect(`http://${address}`).on('error', () => {});
  const proxy = { heartbeats: 0, close: () => [server.close(), upstream.destroy()] };
  const server = createServer().on('stream', (stream, headers) => {
    if (headers[':path'].endsWith('/RecordActivityTaskHeartbeat')) proxy.heartbeats += 1;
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

async function eventsBilled(address, id) {
  const events = await historyEvents(address, id);
  return events.filter((event) => billedEvents.some((type) => event[`${type}EventAttributes`])).length;
}

export const billableActions = {
  title: 'Billable actions of a task with one tool call of 20 s',
  contenders: ['ynuo'],
  repeats: 1,
  async measure(rig, { tiny }) {
    const proxy = await countingProxy(rig.address);
    const rows = [];
    for (const liveness of ['3500ms', '30s']) {
      const worker = await rig.spawn('ynuo', { effect: 'write', address: proxy.address, liveness, timeout: '1m' });
      proxy.heartbeats = 0;
      const { id } = await worker.run({ length: 1, givenPlan: true, toolMs: tiny ? 600 : 20_000 });
      const [call, task] = [1 + proxy.heartbeats, (await eventsBilled(rig.address, id)) + proxy.heartbeats];
      const target = liveness === '30s' ? atMost(5, call) : undefined;
      rows.push(
        { figure: `The call, with a liveness of ${liveness}`, values: { ynuo: call }, unit: units.count, target },
        { figure: 'The whole task', values: { ynuo: task }, unit: units.count },
      );
      await worker.kill();
    }
    proxy.close();
    return rows;
  },
};
