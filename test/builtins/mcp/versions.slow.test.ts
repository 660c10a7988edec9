import { describe, expect, test, vi } from 'vitest';
import { connect, outcomeOf } from './direct.js';
import { callLog, fixture, httpFixture, listen, modern, modernHttp } from './servers.js';

const eventually = (check) => vi.waitFor(check, { timeout: 30_000 });

describe.each([
  ['stdio', async () => modern()],
  ['HTTP', async () => (await modernHttp()).options],
])('a server for 2026-07-28 alone, over %s', (_name, serve) => {
  test('is listed and called', async () => {
    const { call } = await connect(await serve());
    // Over HTTP the server refuses this argument unless a header repeats it.
    expect(await call({ region: 'eu' })).toEqual({ args: { region: 'eu' }, requestId: 'request-1' });
    for (const structuredContent of [[1, 2], 0, null])
      expect(await call({ reply: { content: [], structuredContent } })).toEqual(structuredContent);
    expect(await outcomeOf(call({ ask: true }))).toBe('permanent');

    const reports = [{ progress: 1, total: 2, message: 'Half way' }, { progress: 2 }];
    const progress = vi.fn();
    await call({ progress: reports }, { progress });
    expect(progress.mock.calls.flat()).toEqual(reports);
  });
});

test('a 2026 server hears of a cancellation, and one that is lost leaves the call unknown', async () => {
  const { notes, stop, options } = await modernHttp();
  const { call } = await connect(options);
  const controller = new AbortController();
  const cancelled = outcomeOf(call({ hang: true }, { signal: controller.signal }));
  await eventually(() => expect(notes).toEqual(['called']));
  controller.abort();
  expect(await cancelled).toBe('unknown');
  await eventually(() => expect(notes).toContain('cancelled'));

  const lost = outcomeOf(call({ hang: true }));
  await eventually(() => expect(notes).toHaveLength(3));
  stop();
  expect(await lost).toBe('unknown');
  await expect(call()).rejects.toMatchObject({ retryable: true, message: expect.stringContaining('is unavailable') });
});

test('a long numeral from a 2026 server keeps its digits', async () => {
  const { options } = await modernHttp((request, response) => {
    if (request.headers['mcp-method'] !== 'tools/call') return;
    return request.on('data', (body) => {
      const result = '{"resultType":"complete","content":[],"structuredContent":{"id":1300000000000000123}}';
      response.setHeader('content-type', 'application/json');
      response.end(`{"jsonrpc":"2.0","id":${JSON.parse(body).id},"result":${result}}`);
    });
  });
  expect(await (await connect(options)).call()).toEqual({ id: '1300000000000000123' });
});

test('a server that changes its version between calls is followed', async () => {
  const [old, current] = [await httpFixture(), await modernHttp()];
  let upstream = old;
  const { origin } = await listen((request, response) => upstream.handle(request, response));
  const { call } = await connect({ name: 'moving', url: origin });
  expect(await call()).toHaveProperty('pid');
  upstream = current;
  expect(await call()).toHaveProperty('requestId');
  upstream = old;
  expect(await call()).toHaveProperty('pid');
});

test('a 2025 server that fails at the question for its versions is still used', async () => {
  const { handle } = await httpFixture();
  const { origin } = await listen((request, response) =>
    request.headers['mcp-method'] === 'server/discover' ? response.writeHead(500).end() : handle(request, response),
  );
  expect(await (await connect({ name: 'brittle', url: origin })).call()).toHaveProperty('pid');
});

test('a 2025 program is started once', async () => {
  const { log, lines } = callLog();
  const { command, args } = fixture();
  const announce = `import fs from 'node:fs'; fs.appendFileSync(${JSON.stringify(log)}, 'started\\n')`;
  await connect({
    name: 'once',
    command,
    args: ['--import', `data:text/javascript,${encodeURIComponent(announce)}`, ...args],
  });
  expect(lines()).toEqual(['started']);
});

test('a call that never got a session is known not to have run', async () => {
  const { state, handle } = await httpFixture();
  let isSilent = false;
  const { origin } = await listen((request, response) =>
    isSilent && !request.headers['mcp-session-id'] ? undefined : handle(request, response),
  );
  const { call } = await connect({ name: 'silent', url: origin });
  state.sessions.clear();
  isSilent = true;
  expect(await outcomeOf(call({}, { deadline: Date.now() + 500 }))).toBe('retryable');
});
