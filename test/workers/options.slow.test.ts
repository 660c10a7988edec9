import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createWorker } from 'ynuo/worker';
import { chain, connect, serve } from '../support/harness.js';
import { temporalAddress } from '../support/temporal-address.js';
import { spy } from '../support/tools.js';
import { config, freePort, health, projectWith, untilHealthy } from './support.js';

const agent = defineAgent({ name: 'a', tools: [spy('echo')] });
const plan = chain({ id: 'a', tool: 'echo', args: { value: 'open text' } });

test("the config's worker options, interceptors and codec all take effect", async () => {
  const project = projectWith({ TEMPORAL_ADDRESS: temporalAddress() });
  onTestFinished(project.remove);
  project.write(
    'signing.js',
    `const scheduleActivity = (input, next) => next({ ...input, options: { ...input.options, summary: 'intercepted' } });
    export const interceptors = () => ({ outbound: [{ scheduleActivity }] });`,
  );
  const file = project.write(
    'own.config.mjs',
    `import { appendFileSync } from 'node:fs';
    export { default } from ${JSON.stringify(config)};
    const flip = ({ metadata, data }, marks) => ({ metadata: { ...metadata, ...marks }, data: data?.map((byte) => byte ^ 1) });
    const encode = async (payloads) => payloads.map((payload) => flip(payload, { flipped: Buffer.from('yes') }));
    const decode = async (payloads) => payloads.map((payload) => (payload.metadata.flipped ? flip(payload) : payload));
    export const dataConverter = { payloadCodecs: [{ encode, decode }] };
    const noting = ({ info }) => (appendFileSync('calls.log', info.activityType + '\\n'), {});
    export const workerOptions = { identity: 'own', interceptors: { activity: [noting], workflowModules: ['./signing.js'] } };`,
  );
  const { temporal, taskQueue: id } = await connect();
  const ran = await project.ynuo('run', '--config', file, '--plan', project.write('plan.json', plan), '--id', id);
  expect(ran, ran.stderr).toMatchObject({ code: 0, stdout: 'open text\n' });

  expect(project.calls()).toContainEqual(expect.stringContaining('callTool'));
  const { events } = await temporal.workflow.getHandle(id).fetchHistory();
  expect(
    events.find((event) => event.activityTaskStartedEventAttributes).activityTaskStartedEventAttributes.identity,
  ).toMatch(/^own ynuo-store:/);
  const { summary } = events.find((event) => event.activityTaskScheduledEventAttributes).userMetadata;
  expect(Buffer.from(summary.data.map((byte) => byte ^ 1)).toString()).toBe('"intercepted"');
});

test("a tuner replaces Ynuo's number of slots, and workers of one process share a health check", async () => {
  const healthAddress = String(await freePort());
  const tuner = { tunerOptions: { targetCpuUsage: 1, targetMemoryUsage: 1 } };
  const { ynuo, worker, startWorker } = await serve(agent, { healthAddress, workerOptions: { tuner } });
  expect((await (await ynuo.start({ plan })).result()).status).toBe('done');
  const second = await startWorker(agent, { healthAddress });
  await worker.shutdown();
  await untilHealthy(healthAddress);
  await second.shutdown();
  await expect(health(healthAddress)).rejects.toThrow();
});

test.each([
  [{ healthAddress: 'http://127.0.0.1:8080/health' }, /healthAddress is .* such as 9464/],
  [{ metricsAddress: '127.0.0.1:70000' }, /metricsAddress is "127.0.0.1:70000"/],
  [{ drainTimeout: '30' }, /drainTimeout is "30". .*unit/],
  [{ workerOptions: { interceptors: { workflowModules: ['./none.js'] } } }, /no workflow interceptor module .*none.js/],
  [{ workerOptions: { maxCachedWorkflows: 'many' } }, /Check workerOptions/],
])('%j is refused with its remedy', async (options, message) => {
  const { address, home } = await connect();
  const refusal = await createWorker({ agents: [agent], address, home, ...options }).catch((error) => error);
  expect(refusal).toMatchObject({ name: 'YnuoError', message: expect.stringMatching(message) });
});

test('a health port that is taken is refused', async () => {
  const { address, home } = await connect();
  await expect(createWorker({ agents: [agent], address, home, healthAddress: address })).rejects.toThrow(
    /Cannot listen on .*EADDRINUSE.*healthAddress/,
  );
});

test('a program whose worker cannot start ends by itself', async () => {
  const { address, home } = await connect();
  const program = `import { createWorker } from 'ynuo/worker';
    await createWorker(${JSON.stringify({ agents: [{ name: 'a' }], address, home, namespace: 'none' })}).catch(({ code }) => console.log(code));`;
  const ended = promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], {
    timeout: 90_000,
    killSignal: 'SIGKILL',
  });
  expect((await ended).stdout).toBe('unknown_namespace\n');
});
