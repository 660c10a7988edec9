// The guides to building an agent.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { defineAgent, defineTool, ToolError } from 'ynuo';
import { mcpTools } from 'ynuo/tools';
import { z } from 'zod';
import { guardedServer, modernHttp, official } from '../builtins/mcp/servers.js';
import { claude, gemini } from '../platform/model/providers.js';
import { scripted } from '../platform/model/servers.js';
import { proxyTo } from '../platform/web/proxy-server.js';
import { chain, modelByRole, nextWait, runTask } from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { codeBlocks, root, runCommand } from '../support/manual.js';
import { writeSpy } from '../support/tools.js';
import { fileNameOf, guideTest, scratchFolder } from './guide.js';

const call = (tool, args = {}) => ({ id: tool, tool, args });
const resultOf = async (ynuo, request) => (await ynuo.start(request)).result();

const converterInUse = "import { createClient } from 'ynuo/client';\nawait createClient({ dataConverter });";

test("the tutorial's config and each guide's whole programs compile in strict mode", async () => {
  const folder = scratchFolder();
  const files = [join(root, 'examples/tutorial/ynuo.config.ts')];
  // The tests of these two show that their code is that of examples, which import other files.
  const examples = { 'payments.md': 'payables/ynuo.config.ts', 'temporal.md': 'own-worker/workflows.ts' };
  files.push(...Object.values(examples).map((file) => join(root, 'examples', file)));
  for (const page of readdirSync(join(root, 'docs/guides')).filter((name) => !(name in examples)))
    for (const [index, { language, code }] of codeBlocks(`docs/guides/${page}`).entries()) {
      if (language !== 'ts' || (index > 0 && !fileNameOf(code))) continue;
      files.push(join(folder, `${page}-${index}.ts`));
      writeFileSync(files.at(-1), code.includes('const dataConverter') ? code + converterInUse : code);
    }
  const compilerOptions = { module: 'NodeNext', types: ['node'], strict: true, skipLibCheck: true, noEmit: true };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  expect(await runCommand('../../node_modules/.bin/tsc', folder)).toBe('');
});

guideTest('tools.md', 'the command books two rooms, and the Attic undoes the others', async (guide) => {
  const { default: office } = await guide.run('bookRoom');
  expect((await guide.shell('ynuo run'))[0]).toMatch(/"room": "Garden".*"room": "Library"/s);
  const { ynuo } = await guide.serve(office);
  const inputs = { rooms: ['Garden', 'Attic'] };
  expect(await resultOf(ynuo, { template: 'book', inputs, limits: { maxParallelTools: 1 } })).toMatchObject({
    status: 'failed',
    effects: [{ args: { room: 'Garden' }, status: 'undone' }],
  });
});

guideTest('types.md', 'the program prints the receipt', async (guide) => {
  expect((await guide.run('withContext')).logged).toBe('north refunded 20');
});

guideTest('ai-sdk-tools.md', 'only the refund is a write, and a large one waits for approval', async (guide) => {
  const { ynuo } = await guide.serve((await guide.run('fromAiSdk')).default);
  const task = await ynuo.start({ plan: chain(call('weather', { city: 'Oslo' }), call('refund', { amount: 101 })) });
  await task.approve((await nextWait(task)).id);
  const { output, effects } = await task.result();
  expect(effects).toMatchObject([{ tool: 'refund', status: 'applied' }]);
  expect(output).toEqual({ refundId: effects[0].requestId, amount: 101 });
});

guideTest('mcp.md', 'both servers answer, a write waits for approval, and OAuth gets a token', async (guide) => {
  const notes = join(guide.folder, 'notes');
  mkdirSync(notes);
  const tokens = [];
  const tracker = await modernHttp(({ headers }) => void tokens.push(headers.authorization));
  vi.stubEnv('TRACKER_TOKEN', 'the-tracker-token');
  const { command, args } = official('filesystem', notes);
  const replace = {
    "'npx'": JSON.stringify(command),
    "['-y', '@modelcontextprotocol/server-filesystem', './notes']": JSON.stringify(args),
    'https://tracker.example.com/mcp': tracker.options.url,
  };
  const { ynuo } = await guide.serve((await guide.run("name: 'files'", { replace })).default);
  const path = join(notes, 'today.txt');
  const plan = chain(call('tracker_inspect'), call('write_file', { path, content: 'Hi' }), call('read_file', { path }));
  const task = await ynuo.start({ plan });
  const wait = await nextWait(task);
  expect([wait.tool, readdirSync(notes)]).toEqual(['write_file', []]);
  await task.approve(wait.id);
  expect((await task.result()).effects.map(({ tool }) => tool)).toEqual(['tracker_inspect', 'write_file']);
  expect([readFileSync(path, 'utf8'), ...new Set(tokens)]).toEqual(['Hi', 'Bearer the-tracker-token']);

  const guarded = await guardedServer();
  vi.stubEnv('TRACKER_SECRET', 'the-tracker-secret');
  const signedIn = await guide.run('ClientCredentialsProvider', {
    given: { mcpTools },
    replace: { 'https://tracker.example.com/mcp': guarded.options.url, 'https://login.example.com': guarded.issuer },
    after: 'export { tracker };',
  });
  const { result } = await runTask({ tools: [signedIn.tracker] }, { plan: chain(call('inspect')) });
  expect([result.status, guarded.state.grants]).toEqual(['done', ['client_credentials']]);
});

guideTest('models.md', 'each role, provider, fallback and proxy gets its requests', async (guide) => {
  const greeting = async (model) => (await runTask({ model }, { goal: 'Say hello', mode: 'direct' })).result.output;
  const modelOf = async (words, options) => (await guide.run(words, { after: 'export { model };', ...options })).model;

  const plan = { json: { code: ["return $think('Greet the user')"] } };
  const hosted = await guide.model(({ body }) => (body.model === 'gpt-5.4' ? { status: 404 } : plan));
  const local = await scripted(['Hello from here.']);
  const roles = await guide.run('planner:', { replace: { 'http://localhost:8080/v1': local.config.baseURL } });
  const { ynuo } = await guide.serve(roles.default);
  expect((await resultOf(ynuo, { goal: 'Say hello' })).output).toBe('Hello from here.');
  expect(hosted.requests.map(({ body }) => body.model)).toEqual(['gpt-5.4', 'gpt-5.4-mini']);

  const anthropic = await claude((_, index) => (index ? 'Hello from Claude.' : { status: 401, body: {} }));
  const google = await gemini(() => 'Hello from Gemini.');
  vi.stubEnv('ANTHROPIC_BASE_URL', anthropic.config.baseURL);
  for (const name of ['ANTHROPIC_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY']) vi.stubEnv(name, 'test-key');
  // The packages' ready-made providers have their addresses from when they were first loaded.
  const providers = await modelOf('fallback: google', {
    replace: { '{ anthropic }': '{ createAnthropic }', '{ google }': '{ createGoogleGenerativeAI }' },
    before: `const anthropic = createAnthropic();
      const google = createGoogleGenerativeAI({ baseURL: '${google.config.baseURL}' });`,
  });
  expect([await greeting(providers), anthropic.requests.length]).toEqual(['Hello from Gemini.', 1]);

  const azure = await scripted(['Hello from Azure.']);
  const getToken = vi.fn(async () => 'an-entra-token');
  const replace = { 'https://my-resource.openai.azure.com/openai/v1': azure.config.baseURL };
  expect(await greeting(await modelOf('getToken', { given: { getToken }, replace }))).toBe('Hello from Azure.');
  expect(getToken).toHaveBeenCalled();

  const proxy = await proxyTo(Number(new URL(anthropic.config.baseURL).port));
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const proxied = await modelOf('EnvHttpProxyAgent');
  vi.stubEnv('HTTP_PROXY', undefined);
  expect([await greeting(proxied), proxy.seen.length]).toEqual(['Hello from Claude.', 1]);
});

guideTest('memory.md', 'a preference that one command states is listed by the next', async (guide) => {
  const preferences = [{ topic: 'food', quote: 'I always prefer vegetarian food.', everyTask: false }];
  await guide.model(({ schemaName }) => ({
    json: schemaName === 'plan' ? { answer: 'Lentil soup.' } : { preferences },
  }));
  guide.save('memory: true');
  expect(await guide.shell('ynuo memory')).toEqual([
    expect.stringContaining('Lentil soup.'),
    expect.stringContaining('prefer vegetarian food'),
  ]);
});

guideTest('teams.md', 'the writer gets the notes on its queue, and a doubted report is still done', async (guide) => {
  const result = guide.data('unverified');
  const model = await modelByRole({
    plan: ({ text }) => ({ answer: text.includes('Write a report') ? 'It costs 1,500.' : 'It costs 150.' }),
    // For the two orders, and then for the answer.
    observation: [
      { verdict: 'pass' },
      { verdict: 'pass' },
      { verdict: 'fail', findings: result.verification.findings },
    ],
    text: 'It costs 1,500.',
  });
  vi.stubEnv('OPENAI_BASE_URL', model.config.baseURL);
  const { default: controller } = await guide.run('observer: true');
  const { ynuo, startWorker } = await guide.serve(controller);
  await startWorker(controller, { taskQueue: 'writing' });
  const request = { agent: 'controller', inputs: { sources: ['page A'] }, limits: { maxRevisions: 0 } };
  expect(await resultOf(ynuo, { ...request, plan: guide.data('steps:') })).toMatchObject(result);
  expect(model.requests.map(({ text }) => text)).toContainEqual(
    expect.stringMatching(/Write a report.*It costs 150\.|It costs 150\..*Write a report/s),
  );
});

guideTest('attachments.md', 'the model sees both files, and the image that a tool makes of one', async (guide) => {
  const [photo, invoice, page] = ['\xff\xd8\xff\xe0 parcel', '%PDF-1.4 invoice', '\x89PNG\r\n\x1a\n page'].map((text) =>
    Buffer.from(text, 'latin1'),
  );
  const { origin } = await listenOnLoopback(createServer((_, response) => response.end(invoice)));
  const model = await guide.model([
    { json: { code: ["return $do('Compare them')"] } },
    { toolCalls: [{ name: 'preview', args: { file: 'file2' } }] },
    'It does.',
  ]);
  const renderFirstPage = vi.fn(() => page);
  const given = { defineTool, ToolError, z, renderFirstPage };
  const { preview } = await guide.run('saveImage', { given, after: 'export { preview };' });
  await guide.serve(defineAgent({ name: 'a', tools: [preview], attachments: { allowPrivate: [origin] } }));
  const file = JSON.stringify(guide.write('parcel.jpg', photo));
  const replace = { 'https://example.com': origin, "readFile('parcel.jpg')": `readFile(${file})` };

  expect((await guide.run('attachments: [', { replace })).logged).toBe('It does.');
  expect(Buffer.from(renderFirstPage.mock.calls[0][0])).toEqual(invoice);
  for (const bytes of [photo, invoice, page])
    expect(JSON.stringify(model.requests[2].body)).toContain(bytes.toString('base64'));
});

guideTest('redaction.md', 'the command prints placeholders, and the codec hides a payload', async (guide) => {
  guide.save('redact:');
  const id = `unmask-${process.pid}-${Date.now()}`;
  const [masked] = await guide.shell('ynuo run', { duty: `duty --id ${id}` });
  expect(masked).toMatch(/"email": "\[EMAIL_\d\]",\s+"badge": "\[\w+\]"/);
  const real = /"email": "ann@example.com",\s+"badge": "EMP-123456"/;
  const ynuo = (words) => runCommand(`ynuo ${words}`, guide.folder);
  expect(await ynuo(`run --template duty --id ${id} --unmask`)).toMatch(real);
  expect(await ynuo(`show ${id} --unmask`)).toMatch(real);
  expect(await ynuo(`show ${id}`)).not.toContain('ann@example.com');

  vi.stubEnv('HISTORY_KEY', Buffer.alloc(32, 7).toString('base64'));
  // recipes.slow.test.ts gives this codec to workers and clients.
  const [codec] = (await guide.run('data-converter.ts')).dataConverter.payloadCodecs;
  const payload = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('"ann@example.com"') };
  const encrypted = await codec.encode([payload]);
  expect([encrypted[0].data.includes('ann@'), await codec.decode(encrypted)]).toEqual([false, [payload]]);
});

test('the scripted plan of judgement.md needs no other reply, and without its return one is needed', async () => {
  const blocks = codeBlocks('docs/reference/judgement.md').filter(({ language }) => language === 'json');
  const plan = JSON.parse(blocks.at(-1).code);
  const model = await scripted([{ json: { code: plan.code.slice(0, -1) } }, 'Written.', { json: plan }]);
  const input = { type: 'object', properties: { orderId: { type: 'string' } } };
  const refund = writeSpy('refund_order', { input, run: () => 'Refunded.', check: (output) => output === 'Refunded.' });
  const request = { goal: 'Refund order 1042' };
  const { ynuo, result } = await runTask({ tools: [refund], model: model.config }, request);
  expect(result).toMatchObject({ status: 'done', output: 'Written.', usage: { modelCalls: 2 } });
  expect(await resultOf(ynuo, request)).toMatchObject({ output: 'The order is refunded.', usage: { modelCalls: 1 } });
});
