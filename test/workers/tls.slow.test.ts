import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { afterAll, afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { createClient } from 'ynuo/client';
import { chain } from '../support/harness.js';
import { temporalAddress } from '../support/temporal-address.js';
import { freePort, health, projectWith, startWorker, untilHealthy } from './support.js';
import { makeCertificates, startProxy } from './tls-proxy.js';

const folder = mkdtempSync(join(tmpdir(), 'ynuo-tls-'));
const certificates = makeCertificates(folder);
const { ca, client, stranger } = certificates;
const apiKey = 'test-key-4f9a1c77';
const trusting = { TEMPORAL_TLS_SERVER_CA_CERT_PATH: ca.cert, TEMPORAL_TLS_SERVER_NAME: 'temporal.test' };
const presenting = ({ cert, key }) => ({ TEMPORAL_TLS_CLIENT_CERT_PATH: cert, TEMPORAL_TLS_CLIENT_KEY_PATH: key });

afterEach(() => void vi.unstubAllEnvs());
afterAll(() => rmSync(folder, { recursive: true }));

/** Starts a proxy, and points this process at it with the settings. */
async function behindProxy(guard, settings) {
  const proxy = await startProxy(temporalAddress(), certificates, guard);
  onTestFinished(proxy.close);
  const all = { TEMPORAL_ADDRESS: proxy.address, ...settings };
  for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
  return { proxy, settings: all };
}

async function serving(settings) {
  const project = projectWith(settings);
  onTestFinished(project.remove);
  const worker = await startWorker(project);
  const ynuo = await createClient({ taskQueue: worker.taskQueue });
  onTestFinished(() => ynuo.close());
  const echo = async (value) =>
    (await ynuo.start({ plan: chain({ id: 'a', tool: 'echo', args: { value } }) })).result();
  return { worker, echo };
}

const ofMethod = ({ requests }, method) => requests.find((request) => request[':path'].endsWith(`/${method}`));

test('a client and a worker run a task with an API key over TLS, and the key is in no log', async () => {
  const { proxy } = await behindProxy({ apiKey }, { ...trusting, TEMPORAL_API_KEY: apiKey });
  const { worker, echo } = await serving({ YNUO_LOG_LEVEL: 'trace' });
  expect((await echo('through')).output).toBe('through');
  for (const method of ['StartWorkflowExecution', 'PollActivityTaskQueue'])
    expect(ofMethod(proxy, method)).toMatchObject({ 'temporal-namespace': 'default' });
  expect(worker.lines().map(({ sdkComponent }) => sdkComponent)).toContain('core');
  expect(worker.log()).not.toContain(apiKey);
});

test('they run one with mutual TLS, and the worker is healthy only while Temporal and the store answer', async () => {
  // As a secret store or a one-line variable holds it.
  const oneLine = (file) => readFileSync(file, 'utf8').replaceAll('\n', '\\n');
  const pair = { TEMPORAL_TLS_CLIENT_CERT_PATH: client.cert, TEMPORAL_TLS_CLIENT_KEY_DATA: oneLine(client.key) };
  const { proxy } = await behindProxy({}, { ...trusting, ...pair });
  const port = await freePort();
  const home = join(folder, 'home');
  const { echo } = await serving({ YNUO_HEALTH_ADDRESS: `:${port}`, YNUO_HOME: home });
  expect((await echo('through')).output).toBe('through');
  for (const method of ['StartWorkflowExecution', 'PollActivityTaskQueue'])
    expect(ofMethod(proxy, method).client).toBe('client');

  const store = new DatabaseSync(join(home, 'ynuo.db'), { timeout: 5_000 });
  store.exec('alter table tasks rename to elsewhere');
  expect(await health(port)).toEqual([503, 'store_unreachable']);
  store.exec('alter table elsewhere rename to tasks');
  store.close();
  await untilHealthy(port);

  proxy.goDown();
  expect(await health(port)).toEqual([503, 'temporal_unreachable']);
  proxy.comeBack();
  await untilHealthy(port);
});

test.each([
  ['a wrong key', { apiKey }, { ...trusting, TEMPORAL_API_KEY: 'other-key' }, /Unknown key.*TEMPORAL_API_KEY/],
  [
    'a server of an unknown authority',
    { apiKey },
    { TEMPORAL_API_KEY: apiKey, TEMPORAL_TLS_SERVER_NAME: 'temporal.test' },
    /certificate/,
  ],
  [
    'a server of another name',
    {},
    { ...trusting, ...presenting(client), TEMPORAL_TLS_SERVER_NAME: 'other.test' },
    /altnames/,
  ],
  ['a missing client certificate', {}, trusting, /Temporal at 127/],
  ["a stranger's certificate", {}, { ...trusting, ...presenting(stranger) }, /Temporal at 127/],
  ['a key of another certificate', {}, { ...trusting, ...presenting({ ...client, key: stranger.key }) }, /mismatch/],
])('%s is refused in one message', async (_, guard, settings, message) => {
  const { proxy } = await behindProxy(guard, settings);
  const refusal = await createClient().catch((error) => error);
  expect(refusal).toMatchObject({ name: 'YnuoError', message: expect.stringMatching(message) });
  expect(refusal.message).toMatch(/^.*TEMPORAL_TLS variables\.$/);
  expect(proxy.requests).toEqual([]);
});
