import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { mcpTools } from 'ynuo/tools';
import { connect, eventsOf, eventually, nextWait, serve } from '../../support/harness.js';
import { callLog, fixture, httpFixture, scratchFolder } from './servers.js';
import { agentOf, modelOf, planOf, run } from './support.js';

const local = { name: 'local', description: 'Is here.', input: { type: 'object' }, effect: 'read', run: () => 'here' };
const step = (tool, args = {}) => ({ id: tool, tool, args });
const failure = (pattern) => ({ status: 'failed', reason: { message: expect.stringMatching(pattern) } });

async function firstFailure(task) {
  for await (const { type } of task.events()) if (type === 'tool_result') return;
}

function warnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return spy;
}

test('a worker starts without a server that is down, whose tools fail as unavailable until it is back', async () => {
  const warned = warnings();
  const { stop, restart, options } = await httpFixture({ names: ['inspect', 'backed', 'guarded', 'patient'] });
  stop();
  const model = await modelOf(() => 'Not now.');
  const source = mcpTools({
    ...options,
    prefix: 'x_',
    trustReadOnlyHints: true,
    defaults: { retries: 0 },
    tools: { backed: { fallback: { ...local, name: 'spare' } }, guarded: { approval: true }, patient: { retries: 20 } },
  });
  const { ynuo } = await serve({
    name: 'clerk',
    tools: [local, source],
    model: model.config,
    limits: { maxRevisions: 0 },
  });
  expect(warned.mock.calls[0][0]).toContain('"remote" is unavailable');

  expect(await run(ynuo, planOf(step('local')))).toMatchObject({ status: 'done', output: 'here' });
  expect(await run(ynuo, planOf(step('x_backed')))).toMatchObject({ status: 'done', output: 'here' });
  expect(await run(ynuo, planOf(step('x_inspect')))).toMatchObject({
    ...failure(/"remote" is unavailable/),
    effects: [],
  });
  expect(await run(ynuo, planOf(step('locl')))).toMatchObject(failure(/unknown tool "locl"/));
  expect(await run(ynuo, planOf({ id: 'a', instruction: 'Look.', tools: ['x_inspect'] }))).toMatchObject(
    failure(/unavailable/),
  );

  const asked = await ynuo.start({ goal: 'Inspect it', mode: 'react' });
  await asked.result();
  expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain('are unavailable for now');
  expect(await eventsOf(asked)).toContainEqual(
    expect.objectContaining({ type: 'warning', message: expect.stringContaining('unavailable') }),
  );

  const waiting = await ynuo.start(planOf(step('x_patient')));
  await firstFailure(waiting);
  await restart();
  const guarded = await ynuo.start(planOf(step('x_guarded')));
  await guarded.approve((await nextWait(guarded)).id, { by: 'ann' });
  expect(await guarded.result()).toMatchObject({ status: 'done', effects: [{ tool: 'x_guarded' }] });
  expect(await waiting.result()).toMatchObject({ status: 'done', output: { name: 'patient' } });
  await run(ynuo, { goal: 'Inspect it', mode: 'react' });
  expect(model.requests.at(-1).toolNames).toContain('x_inspect');
  expect(JSON.stringify(model.requests.at(-1).body.messages)).not.toContain('unavailable');

  stop();
  expect(await run(ynuo, planOf(step('x_inspect')))).toMatchObject(failure(/"remote" is unavailable/));
  await restart();
  expect((await run(ynuo, planOf(step('x_inspect')))).status).toBe('done');
});

test('a program that fails to start is tried again, and a read that waited for it is recorded as one', async () => {
  warnings();
  const folder = scratchFolder();
  const [ready, definitionsFile] = [join(folder, 'ready'), join(folder, 'tools.jsonl')];
  const tool = { name: 'look', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } };
  writeFileSync(definitionsFile, JSON.stringify({ tool }));
  const { command, args } = fixture({ definitionsFile });
  const gate = `import fs from 'node:fs'; if (!fs.existsSync(${JSON.stringify(ready)})) process.exit(1)`;
  const options = {
    name: 'gated',
    command,
    args: ['--import', `data:text/javascript,${encodeURIComponent(gate)}`, ...args],
  };
  const { ynuo } = await serve(agentOf({ ...options, trustReadOnlyHints: true, defaults: { retries: 20 } }));
  const task = await ynuo.start(planOf(step('look')));
  await firstFailure(task);
  writeFileSync(ready, '');
  expect(await task.result()).toMatchObject({ status: 'done', output: { name: 'look' }, effects: [] });
});

test('a write with an unknown outcome is settled, and not sent again, by a worker that never saw the server', async () => {
  warnings();
  const { log, lines } = callLog();
  const { stop, options } = await httpFixture({ log, names: ['pay'] });
  const agent = () => agentOf({ ...options, tools: { pay: { delivery: 'at-most-once', timeout: '1m' } } });
  const { ynuo, startWorker } = await connect();
  const first = await startWorker(agent());
  const task = await ynuo.start(planOf(step('pay', { hang: true })));
  await eventually(() => lines().length > 0);
  stop();
  const wait = await nextWait(task);
  await first.shutdown();
  await startWorker(agent());
  await task.resolve(wait.id, { outcome: 'happened', output: 'paid' });
  expect(await task.result()).toMatchObject({ status: 'done', output: 'paid', effects: [{ tool: 'pay' }] });
  expect(lines().filter((line) => line === 'called pay')).toHaveLength(1);
});

test('a misspelt option that shows only when the server is back keeps its tools unavailable', async () => {
  warnings();
  const { log, lines } = callLog();
  const { stop, restart, options } = await httpFixture({ log });
  stop();
  const { ynuo } = await serve(
    agentOf({ ...options, defaults: { retries: 0 }, tools: { inspcet: { approval: true } } }),
  );
  await restart();
  expect(await run(ynuo, planOf(step('inspect')))).toMatchObject(failure(/unavailable.*Did you mean "inspect"/));
  expect(lines()).toEqual([]);
});
