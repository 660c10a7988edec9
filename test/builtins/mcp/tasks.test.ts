import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect, eventually, expectRunsThatReplay, nextWait, serve } from '../../support/harness.js';
import { callLog, fixture, httpFixture, isRunning, official, scratchFolder } from './servers.js';
import { agentOf, modelOf, planOf, run } from './support.js';

test('a task writes, with approval, and reads through the filesystem server', async () => {
  const folder = scratchFolder();
  const path = join(folder, 'note.txt');
  const options = {
    ...official('filesystem', folder),
    trustReadOnlyHints: true,
    tools: { write_file: { approval: true } },
  };
  const { ynuo } = await serve(agentOf(options));
  const task = await ynuo.start(
    planOf(
      { id: 'write', tool: 'write_file', args: { path, content: 'héllo' } },
      { id: 'read', tool: 'read_text_file', args: { path }, requires: ['write'] },
    ),
  );
  const wait = await nextWait(task);
  expect(existsSync(path)).toBe(false);
  await task.approve(wait.id, { by: 'ann' });
  expect(await task.result()).toMatchObject({
    status: 'done',
    output: { content: 'héllo' },
    effects: [{ tool: 'write_file' }],
  });
  expect(readFileSync(path, 'utf8')).toBe('héllo');

  const missing = await run(ynuo, planOf({ id: 'read', tool: 'read_text_file', args: { path: `${path}.no` } }));
  expect(missing).toMatchObject({ status: 'failed', reason: { message: expect.stringContaining('ENOENT') } });
  const invalid = await run(ynuo, planOf({ id: 'read', tool: 'read_text_file', args: { path: 7 } }));
  expect(invalid).toMatchObject({ status: 'failed', reason: { message: expect.stringMatching(/path.*string/) } });
});

test('a task outlives the everything server over HTTP, killed during a call', async () => {
  // The server cannot choose a port itself, so it gets one that was free a moment ago.
  const { stop, options } = await httpFixture();
  stop();
  const start = async () => {
    const { command, args } = official('everything', 'streamableHttp');
    const child = spawn(command, ['--import', new URL('./loopback-only.mjs', import.meta.url).href, ...args], {
      env: { PORT: new URL(options.url).port },
    });
    onTestFinished(() => void child.kill());
    const server = { child, said: '' };
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (server.said += text));
    await eventually(() => server.said.includes('listening'));
    return server;
  };
  const first = await start();
  const { ynuo } = await serve(
    agentOf({ ...options, trustReadOnlyHints: true, defaults: { retries: 8, timeout: '1m' } }),
  );
  const posts = ({ said }) => said.split('Received MCP POST').length - 1;
  await eventually(() => posts(first) === 4);
  const task = await ynuo.start(
    planOf(
      { id: 'slow', tool: 'trigger-long-running-operation', args: { duration: 4, steps: 1 } },
      { id: 'echo', tool: 'echo', args: { message: '{{steps.slow}}' } },
    ),
  );
  // The first four requests asked for the versions, set the session up and listed the tools.
  await eventually(() => posts(first) === 5);
  first.child.kill('SIGKILL');
  await once(first.child, 'exit');
  const second = await start();
  expect(await task.result()).toMatchObject({
    status: 'done',
    output: expect.stringMatching(/^Echo: Long running.*completed/),
  });
  // Three requests for the new session, the slow call again, and the echo.
  await eventually(() => posts(second) >= 5);
});

test('a stdio server killed during a write is not sent it again, and the task goes on', async () => {
  const { log, lines } = callLog();
  const options = {
    ...fixture({ log, names: ['inspect', 'pay'] }),
    tools: { pay: { timeout: '1m' } },
  };
  const { ynuo, worker } = await serve(agentOf(options));
  const { output: before } = await run(ynuo, planOf({ id: 'look', tool: 'inspect', args: {} }));
  const task = await ynuo.start(
    planOf(
      { id: 'pay', tool: 'pay', args: { hang: true } },
      { id: 'look', tool: 'inspect', args: {}, requires: ['pay'] },
    ),
  );
  await eventually(() => lines().includes('called pay'));
  process.kill(before.pid, 'SIGKILL');

  const wait = await nextWait(task);
  expect(wait.kind).toBe('unknown_outcome');
  await task.resolve(wait.id, { outcome: 'happened', output: {} });
  const { status, output: after } = await task.result();
  expect(status).toBe('done');
  expect(lines()).toEqual(['called inspect', 'called pay', 'called inspect']);
  await worker.shutdown();
  expect(isRunning(after.pid)).toBe(false);
});

test("a tool's timeout cancels the call on the server", async () => {
  const { log, lines } = callLog();
  const { options } = await httpFixture({ log });
  const { ynuo } = await serve(agentOf({ ...options, defaults: { effect: 'read', timeout: '1s', retries: 0 } }));
  expect((await run(ynuo, planOf({ id: 'wait', tool: 'inspect', args: { hang: true } }))).status).toBe('failed');
  await eventually(() => lines().includes('cancelled'));
});

test('an open task goes on, and its history replays, on a worker with another list of tools', async () => {
  const { ynuo, temporal, startWorker } = await connect();
  const [before, after] = [
    await httpFixture({ names: ['old', 'kept'] }),
    await httpFixture({ names: ['new', 'kept', 'more'] }),
  ];
  const first = await startWorker(agentOf(before.options));
  const task = await ynuo.start({
    id: `changing-${crypto.randomUUID()}`,
    ...planOf(
      { id: 'one', tool: 'old', args: {} },
      { id: 'ask', wait: { question: 'Go on?' }, requires: ['one'] },
      { id: 'two', tool: 'kept', args: { from: '{{steps.one.name}}' }, requires: ['ask'] },
    ),
  });
  const wait = await nextWait(task);
  await first.shutdown();
  await startWorker(agentOf(after.options));
  await task.answer(wait.id, 'yes');
  await task.approve((await nextWait(task, [wait.id])).id);
  const { taskId, ...result } = await task.result();
  expect(result).toMatchObject({ status: 'done', output: { name: 'kept', args: { from: 'old' } } });

  await expectRunsThatReplay(temporal, taskId);
});

test('a tool whose schema is just {"type":"object"} is offered and called, with its request ID', async () => {
  const model = await modelOf([{ toolCalls: [{ name: 'inspect', args: { any: ['thing'] } }] }, 'Seen.']);
  const { ynuo } = await serve(agentOf((await httpFixture()).options, { model: model.config }));
  const result = await run(ynuo, { goal: 'Inspect it', mode: 'react' });
  expect(result).toMatchObject({ status: 'done', output: 'Seen.' });
  expect(model.requests[0].body.tools[0].function.parameters).toMatchObject({ type: 'object', properties: {} });
  expect(model.requests[1].body.messages.at(-1).content).toContain('"args":{"any":["thing"]}');
  expect(model.requests[1].body.messages.at(-1).content).toContain(`"ynuo/requestId":"${result.effects[0].requestId}"`);
});
