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

/** The local activities of one workflow task count as one action, and each retry of an activity as another. */
async function eventsBilled(address, id) {
  const events = await historyEvents(address, id);
  const plain = events.filter((event) => billedEvents.some((type) => event[`${type}EventAttributes`]));
  const batches = events.flatMap(({ markerRecordedEventAttributes: marker }) =>
    marker?.markerName === 'core_local_activity' ? [String(marker.workflowTaskCompletedEventId)] : [],
  );
  const retries = events.map((event) => (event.activityTaskStartedEventAttributes?.attempt ?? 1) - 1);
  return plain.length + new Set(batches).size + retries.reduce((sum, count) => sum + count, 0);
}

export const billableActions = {
  title: 'Billable actions of a task with one call of 30 s',
  contenders: ['ynuo'],
  repeats: 1,
  async measure(rig, { tiny }) {
    const proxy = await countingProxy(rig.address);
    const worker = await rig.spawn('ynuo', { effect: 'write', address: proxy.address, timeout: '1m' });
    const ms = tiny ? 600 : 30_000;
    const shapes = {
      'A model call': { length: 0, mode: 'direct', modelMs: ms },
      'A tool call': { length: 1, givenPlan: true, toolMs: ms },
    };
    const rows = [];
    for (const [figure, shape] of Object.entries(shapes)) {
      proxy.heartbeats = 0;
      const { id } = await worker.run(shape);
      const actions = (await eventsBilled(rig.address, id)) + proxy.heartbeats;
      rows.push(
        { figure, values: { ynuo: actions }, unit: units.count, target: atMost(6, actions) },
        { figure: 'Heartbeats among them', values: { ynuo: proxy.heartbeats }, unit: units.count },
      );
    }
    await worker.kill();
    proxy.close();
    return rows;
  },
};
