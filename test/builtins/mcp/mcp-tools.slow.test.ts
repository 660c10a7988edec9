import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { mcpTools } from '../../../src/builtins/mcp/mcp-tools.js';
import { connect, outcomeOf } from './direct.js';
import { callLog, fixture, httpFixture, isRunning, official } from './servers.js';

const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });
const secret = 'hunter2-hunter2';

describe.each([
  ['stdio', async (settings) => fixture(settings)],
  ['HTTP', async (settings) => (await httpFixture(settings)).options],
])('over %s', (_name, serve) => {
  test('a call carries its request ID, and failures say whether it may have run', async () => {
    const { call } = await connect(await serve());
    expect(await call({ a: 1 })).toMatchObject({ args: { a: 1 }, meta: { 'ynuo/requestId': 'request-1' } });
    await expect(call({ fail: 'No such row' })).rejects.toThrow('No such row');
    expect(await outcomeOf(call({ fail: 'No such row' }))).toBe('unknown');
    expect(await outcomeOf(call({ code: -32602 }))).toBe('permanent');
    expect(await outcomeOf(call({ code: -32603 }))).toBe('unknown');
  });

  test("a call outlasts the SDK's 60 s, and its cancellation reaches the server", async () => {
    const { log, lines } = callLog();
    const { call } = await connect(await serve({ log }));
    const stop = new AbortController();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const outcome = outcomeOf(call({ hang: true }, { signal: stop.signal }));
    await eventually(() => expect(lines()).toEqual(['called inspect']));
    await vi.advanceTimersByTimeAsync(120_000);
    vi.useRealTimers();
    expect(await Promise.race([outcome, call().then(() => 'still running')])).toBe('still running');

    stop.abort();
    expect(await outcome).toBe('unknown');
    await eventually(() => expect(lines()).toContain('cancelled'));
  });
});

test('a server that dies in a call leaves it unknown, is started again, and ends with its last user', async () => {
  const { source, call } = await connect(fixture());
  expect(await outcomeOf(call({ crash: true }))).toBe('unknown');
  const [{ pid }, second] = await Promise.all([call(), call()]);
  expect(second.pid).toBe(pid);

  await source.load();
  await source.close();
  expect((await call()).pid).toBe(pid);
  await source.close();
  expect(isRunning(pid)).toBe(false);
  expect(await outcomeOf(call())).toBe('retryable');
});

test('calls in an expired HTTP session run once each in a new one, which close ends', async () => {
  const { log, lines } = callLog();
  const { state, options } = await httpFixture({ log });
  const { source, call } = await connect(options);
  state.sessions.clear();
  await Promise.all([call(), call(), call()]);
  expect(lines()).toHaveLength(3);
  expect(state.sessions.size).toBe(1);
  await source.close();
  expect(state.sessions.size).toBe(0);
});

test('an HTTP server lost in a call leaves it unknown, and later calls are retryable until it is back', async () => {
  const { log, lines } = callLog();
  const { stop, restart, options } = await httpFixture({ log });
  const { call } = await connect(options);
  const outcome = outcomeOf(call({ hang: true }));
  await eventually(() => expect(lines()).toHaveLength(1));
  stop();
  expect(await outcome).toBe('unknown');
  expect(await outcomeOf(call())).toBe('retryable');
  await restart();
  expect(await outcomeOf(call())).toBe('done');
});

test.each([
  [401, 'permanent'],
  [429, 'retryable'],
  [502, 'unknown'],
])('HTTP %i is %s, and its message holds no header', async (status, expected) => {
  const { state, options } = await httpFixture();
  const { call } = await connect({ ...options, headers: { Authorization: `Bearer ${secret}` } });
  expect(state.authorization).toBe(`Bearer ${secret}`);
  state.status = status;
  expect(await outcomeOf(call())).toBe(expected);
  await expect(call()).rejects.toThrow(`Not for Bearer [hidden] (HTTP ${status})`);
});

test('a server that cannot start is explained by its own output, without its variables', async () => {
  const args = ['-e', 'console.error("Bad licence", process.env.LICENCE)'];
  await expect(
    connect({ name: 'broken', command: process.execPath, args, env: { LICENCE: secret } }),
  ).rejects.toMatchObject({
    code: 'mcp_unavailable',
    message: expect.stringContaining('Bad licence [hidden]'),
  });
  await expect(connect({ name: 'absent', command: './no-such-server' })).rejects.toThrow(/"absent".*ENOENT/);
});

test.each(['circle', 'ever new'])('a list that never ends is refused (%s)', async (endless) => {
  const { options } = await httpFixture({ endless });
  await expect(connect(endless === 'circle' ? options : fixture({ endless }))).rejects.toThrow('does not end');
});

test('options choose, rename and configure tools', async () => {
  const { options } = await httpFixture({ names: ['a', 'b', 'c', 'constructor'], pageSize: 1 });
  const { tools, call } = await connect({
    ...options,
    prefix: 'x_',
    only: ['a', 'b', 'constructor'],
    except: ['b'],
    defaults: { timeout: '1m', approval: true },
    tools: { a: { timeout: '2m', approval: undefined, permissions: ['admin'] } },
  });
  expect(tools).toMatchObject([
    { name: 'x_a', domain: 'remote', effect: 'write', timeout: '2m', approval: true, permissions: ['admin'] },
    { name: 'x_constructor', timeout: '1m', approval: true },
  ]);
  expect((await call()).name).toBe('a');
});

test.each([{ tools: { inspcet: { approval: true } } }, { only: ['inspcet'] }, { except: ['inspcet'] }])(
  'a misspelt tool is an error: %j',
  async (typo) => {
    const { options } = await httpFixture();
    await expect(connect({ ...options, ...typo })).rejects.toThrow(/"inspcet".*Did you mean "inspect"/);
  },
);

test.each([
  [{ name: 'a' }, 'command'],
  [{ name: 'a', command: 'x', tools: { b: { aproval: true } } }, 'aproval'],
  [{ name: 'a', command: 'x', approval: true }, 'approval'],
  [{ name: 'a', command: 'x', url: 'http://127.0.0.1/' }, 'command'],
  [{ name: 'a', url: `http://me:${secret}@127.0.0.1/` }, 'credentials in "headers"'],
  [{ name: 'a', url: 'http://127.0.0.1/', headers: new Headers({ 'x-key': secret }) }, 'a plain object of texts'],
  [{ name: 'a', command: 'x', tools: new Map([['b', { approval: true }]]) }, 'a plain object of options'],
])('bad options are refused at once: %j', (options, named) => {
  expect(() => mcpTools(options)).toThrow(named);
  expect(() => mcpTools(options)).not.toThrow(secret);
});

test("the everything server's hints count only when trusted, and its results keep their kind", async () => {
  const server = { ...official('everything'), env: { API_TOKEN: secret, REGION: 'eu-central' } };
  const [plain, { tools, call }] = await Promise.all([
    connect(server),
    connect({ ...server, trustReadOnlyHints: true }),
  ]);
  expect(new Set(plain.tools.map(({ effect }) => effect))).toEqual(new Set(['write']));
  expect(tools.find(({ name }) => name === 'echo').effect).toBe('read');
  expect(await call({ message: 'hi' }, { name: 'echo' })).toBe('Echo: hi');
  const progress = vi.fn();
  await call({ duration: 0.1, steps: 2 }, { name: 'trigger-long-running-operation', progress });
  expect(progress).toHaveBeenCalledWith({ progress: 1, total: 2 });
  expect(await call({}, { name: 'get-tiny-image' })).toContainEqual(expect.objectContaining({ type: 'image' }));
  expect(JSON.parse(await call({}, { name: 'get-env' }))).toMatchObject({
    API_TOKEN: '[hidden]',
    REGION: 'eu-central',
  });
});
