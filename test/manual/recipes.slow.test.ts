// Runs the manual's own code for encryption, and for a backend that is bundled or starts before Temporal.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createServer, connect as dial } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { defineAgent, ToolError } from 'ynuo';
import { createClient } from 'ynuo/client';
import { chain, eventually, expectRunsThatReplay, serve, temporalAddress } from '../support/harness.js';
import { codeBlocks, root, runCommand } from '../support/manual.js';
import { refusing, spy } from '../support/tools.js';

mkdirSync(join(root, '.ynuo'), { recursive: true });
const scratch = mkdtempSync(join(root, '.ynuo/recipes-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
afterEach(() => void vi.unstubAllEnvs());

const secret = 'Ann Example has diabetes';

function write(name, code) {
  writeFileSync(join(scratch, name), code);
  return join(scratch, name);
}

const recipe = (guide, words) => codeBlocks(`docs/guides/${guide}`).find(({ code }) => code.includes(words)).code;
const converterFile = () => write('data-converter.ts', recipe('redaction.md', '// data-converter.ts'));
const clientFile = () => write('ynuo.ts', recipe('backend.md', '// lib/ynuo.ts'));

async function encryption() {
  vi.stubEnv('HISTORY_KEY', randomBytes(32).toString('base64'));
  return (await import(converterFile())).dataConverter;
}

/** Every text in a history, and every payload's bytes as text. */
const textsIn = (value) =>
  value instanceof Uint8Array
    ? [Buffer.from(value).toString()]
    : typeof value === 'object'
      ? Object.values(value ?? {}).flatMap(textsIn)
      : [String(value)];

/** Points TEMPORAL_ADDRESS at a relay that hangs up on everyone, until the returned function is called. */
async function temporalIsDown() {
  const [host, port] = temporalAddress().split(':');
  const sockets = [];
  let isUp = false;
  const relay = createServer((socket) => {
    if (!isUp) return void socket.destroy();
    const upstream = dial(Number(port), host);
    for (const end of [socket, upstream]) sockets.push(end.on('error', () => {}));
    socket.pipe(upstream).pipe(socket);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    relay.close();
  });
  vi.stubEnv('TEMPORAL_ADDRESS', `127.0.0.1:${relay.address().port}`);
  return () => {
    isUp = true;
  };
}

test("with the codec of redaction.md, no history shows a tool's error, and clients still read it", async () => {
  const dataConverter = await encryption();
  const busy = () => Promise.reject(new ToolError(secret, { retryAfter: 60_000 }));
  const tools = [
    spy('remote', { run: refusing(secret) }),
    spy('local', { run: refusing(secret), local: true }),
    spy('busy', { run: busy }),
  ];
  const { ynuo, temporal } = await serve(defineAgent({ name: 'a', tools }), { dataConverter });
  const start = (tool) => ynuo.start({ goal: secret, plan: chain({ id: 'a', tool, args: { note: secret } }) });
  const tasks = await Promise.all(['remote', 'local', 'busy'].map(start));

  const [retrying] = await eventually(async () => (await tasks[2].status()).retrying);
  expect(retrying.message).toContain(secret);
  const handles = tasks.map(({ id }) => temporal.workflow.getHandle(id));
  expect(textsIn((await handles[2].describe()).raw).join()).not.toContain(secret);
  await tasks[2].abort({ reason: secret });

  for (const task of tasks) expect((await task.result()).reason.message).toContain(secret);
  for (const handle of handles)
    expect(textsIn(await handle.fetchHistory()).filter((text) => text.includes(secret))).toEqual([]);
});

test('a task that began without a codec goes on with one', async () => {
  const agent = defineAgent({ name: 'a', tools: [spy('fail', { run: refusing(secret) })] });
  const { ynuo, temporal, worker, startWorker, taskQueue, home } = await serve(agent);
  const plan = chain({ id: 'a', tool: 'fail', onError: 'continue' }, { id: 'b', wait: { event: 'go' } });
  const { id } = await ynuo.start({ plan });
  await eventually(async () => (await ynuo.task(id).status()).steps[1]?.status === 'waiting');
  await worker.shutdown();
  await expectRunsThatReplay(temporal, id);
  const dataConverter = await encryption();
  await startWorker(agent, { dataConverter });
  const client = await createClient({ address: temporalAddress(), dataConverter, taskQueue, home });
  onTestFinished(client.close);
  await client.task(id).emit('go', 'On.');
  expect(await client.task(id).result()).toMatchObject({ status: 'done', output: 'On.' });
});

test('the client of backend.md connects once Temporal is up, and is then kept', async () => {
  const bringUp = await temporalIsDown();
  const { ynuo } = await import(clientFile());
  await expect(ynuo()).rejects.toMatchObject({ code: 'server_unreachable' });
  bringUp();
  const client = await vi.waitFor(ynuo, { timeout: 60_000 });
  onTestFinished(client.close);
  expect(await ynuo()).toBe(client);
});

test.each([
  ['conversations.md', 'createHandler({'],
  ['console.md', 'createConsole({'],
])('the route of %s loads while Temporal is down, and answers once it is up', async (guide, words) => {
  const bringUp = await temporalIsDown();
  for (const name of ['userOf', 'staffMemberOf']) vi.stubGlobal(name, () => undefined);
  vi.spyOn(console, 'error').mockImplementation(() => {});
  const { GET } = await import(write(`${guide}.ts`, recipe(guide, words)));
  const status = async () => (await GET(new Request('http://localhost/api/chat/1/messages'))).status;
  expect(await status()).toBe(503);
  bringUp();
  await eventually(async () => (await status()) === 401);
});

test("a backend that webpack has bundled reads an encrypted failure, with a failure converter's file or without", async () => {
  const dataConverter = await encryption();
  const agent = defineAgent({ name: 'a', tools: [spy('fail', { run: refusing(secret) })] });
  const { taskQueue } = await serve(agent, { dataConverter });
  const converter = write(
    'failure-converter.cjs',
    `const { DefaultFailureConverter } = require('@temporalio/common');
    exports.failureConverter = new DefaultFailureConverter({ encodeCommonAttributes: true });`,
  );
  const { transform } = await import('esbuild');
  write('converter.js', (await transform(recipe('redaction.md', '// data-converter.ts'), { loader: 'ts' })).code);
  const entry = write(
    'backend.js',
    `import { createClient } from 'ynuo/client';
    import { dataConverter } from './converter.js';
    const failureConverterPath = process.argv[2];
    const client = await createClient({ taskQueue: '${taskQueue}', dataConverter: { ...dataConverter, failureConverterPath } });
    const task = await client.start({ plan: { steps: [{ id: 'a', tool: 'fail' }] } });
    console.log((await task.result()).reason.message);
    await client.close();`,
  );
  const output = { path: join(scratch, 'out'), filename: '[name].cjs' };
  const webpack = promisify(createRequire(import.meta.url)('webpack'));
  const stats = await webpack({ entry, output, target: 'node', mode: 'none' });
  expect(stats.toJson('errors-only').errors.map(({ message }) => message)).toEqual([]);

  const run = (path) => runCommand(`"$NODE" out/main.cjs ${path}`, scratch, { TEMPORAL_ADDRESS: temporalAddress() });
  expect([await run(''), await run(converter)]).toEqual(Array(2).fill(expect.stringContaining(secret)));
  await expect(run('missing.cjs')).rejects.toThrow('payloadCodecs alone are enough');
});
