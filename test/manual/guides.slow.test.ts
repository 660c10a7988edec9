// The tutorial's test runs the commands of observability.md, and the test of ynuo/testing runs testing.md.
import { createHmac } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { defineAgent, defineTool } from 'ynuo';
import { createTestEnvironment, scriptedModel } from 'ynuo/testing';
import { listenOnLoopback } from '../support/loopback.js';
import { codeBlocks, commandsOf, root, runCommand } from '../support/manual.js';
import { gate } from '../support/tools.js';

// Inside the package, where 'ynuo' and 'zod' resolve, and in a folder that git ignores.
mkdirSync(join(root, '.ynuo'), { recursive: true });
const scratch = mkdtempSync(join(root, '.ynuo/guides-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

const exampleOf = { 'payments.md': 'payables', 'temporal.md': 'own-worker' };
const openingExample = (guide) => codeBlocks(`docs/guides/${guide}`)[0];

/** A folder with the files of the guide's example or the tutorial, and the guide's opening example under the name in its first line. */
function folderFor(guide) {
  const folder = mkdtempSync(join(scratch, `${guide}-`));
  const { code } = openingExample(guide);
  const file = join(folder, code.match(/^(?:\/\/|#) (\S+)\n/)?.[1] ?? 'main.ts');
  cpSync(join(root, 'examples', exampleOf[guide] ?? 'tutorial'), folder, { recursive: true });
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, code);
  return { folder, file };
}

/** The guide's second file, written beside its first. */
function secondFile(guide, { folder }) {
  const { code } = codeBlocks(`docs/guides/${guide}`)[1];
  const file = join(folder, code.match(/^\/\/ (\S+)\n/)[1]);
  writeFileSync(file, code);
  return file;
}

/** A loopback server that keeps the JSON that is posted to it, and fails its first `failures` requests. */
async function standIn(failures = 0) {
  const posts = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (failures-- > 0) response.statusCode = 503;
    else posts.push(body);
    response.end();
  });
  const { origin } = await listenOnLoopback(server);
  return { url: origin, posts };
}

async function clientFor(...agents) {
  const { client, close } = await createTestEnvironment({ agents, address: inject('temporalAddress') });
  onTestFinished(close);
  return client;
}

test("the tutorial's config and each guide's opening TypeScript compile in strict mode", async () => {
  const guides = readdirSync(join(root, 'docs/guides'));
  expect(guides.filter((guide) => openingExample(guide).language !== 'ts')).toEqual([
    'evaluation.md',
    'incidents.md',
    'observability.md',
    'serving-mcp.md',
    'testing.md',
  ]);
  const files = guides.filter((guide) => openingExample(guide).language === 'ts').map((guide) => folderFor(guide).file);
  files.push(join(root, 'examples/tutorial/ynuo.config.ts'));
  for (const guide of ['chat-approvals.md', 'webhooks.md']) files.push(secondFile(guide, folderFor(guide)));
  const compilerOptions = { module: 'NodeNext', types: ['node'], strict: true, skipLibCheck: true, noEmit: true };
  writeFileSync(join(scratch, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  expect(await runCommand('../../node_modules/.bin/tsc', scratch)).toBe('');
});

test.each([
  ['tools.md', /"room": "Garden".*"room": "Library"/s],
  ['redaction.md', /"email": "\[EMAIL_\d\]",\s+"badge": "\[\w+\]"/],
  ['evaluation.md', /refund through a rate limit.*100%/],
])('the opening command of %s works', async (guide, printed) => {
  const [[command]] = commandsOf(`docs/guides/${guide}`);
  const env = { TEMPORAL_ADDRESS: inject('temporalAddress') };
  expect(await runCommand(command, folderFor(guide).folder, env)).toMatch(printed);
});

test('--unmask prints the real values of redaction.md, even once no worker is left', async () => {
  const run = (command) => runCommand(command, folder, { TEMPORAL_ADDRESS: inject('temporalAddress') });
  const { folder } = folderFor('redaction.md');
  const id = `unmask-${process.pid}-${Date.now()}`;
  const real = /"email": "ann@example.com",\s+"badge": "EMP-123456"/;
  expect(await run(`npx ynuo run --template duty --id ${id} --unmask`)).toMatch(real);
  expect(await run(`npx ynuo show ${id} --unmask`)).toMatch(real);
  expect(await run(`npx ynuo show ${id}`)).not.toContain('ann@example.com');
});

test('the agent of people.md asks for an address, and ships to it once that is approved', async () => {
  const client = await clientFor((await import(folderFor('people.md').file)).default);
  const task = await client.start({ template: 'ship' });
  const idOfOpen = (kind) =>
    vi.waitUntil(async () => (await task.status()).waitingFor.find((wait) => wait.kind === kind)?.id, 60_000);
  await task.answer(await idOfOpen('question'), 'Berlin');
  await task.approve(await idOfOpen('approval'));
  expect((await task.result()).output).toBe('Shipped to Berlin.');
});

function slackClick(id, button, replyUrl, secret = 'the-signing-secret') {
  const payload = JSON.stringify({ user: { id }, actions: [button], response_url: replyUrl });
  const [body, time] = [new URLSearchParams({ payload }).toString(), Math.round(Date.now() / 1_000)];
  const signature = `v0=${createHmac('sha256', secret).update(`v0:${time}:${body}`).digest('hex')}`;
  const headers = { 'x-slack-request-timestamp': `${time}`, 'x-slack-signature': signature };
  return new Request('http://localhost', { method: 'POST', headers, body });
}

test('the files of chat-approvals.md post a request through an outage, and take only a signed click of an approver', async () => {
  const [channel, replies] = [await standIn(1), await standIn()];
  vi.stubEnv('SLACK_WEBHOOK_URL', channel.url);
  vi.stubEnv('SLACK_SIGNING_SECRET', 'the-signing-secret');
  const example = folderFor('chat-approvals.md');
  const client = await clientFor((await import(example.file)).default);
  const { slackRoute } = await import(secondFile('chat-approvals.md', example));
  const work = [];
  const route = slackRoute(client, ['U1', 'U2'], (promise) => work.push(promise));
  const args = { orderId: '<!channel>', amount: 120 };
  const steps = [
    { id: 'refund', tool: 'refund_order', args },
    { id: 'more', wait: { event: 'more' } },
  ];
  const task = await client.start({ plan: { steps, output: '{{steps.refund}}' } });

  const [section, { elements }] = (await vi.waitUntil(() => channel.posts[0], 60_000)).blocks;
  expect(section.text).toMatchObject({ type: 'plain_text', text: expect.stringContaining('"orderId": "<!channel>"') });
  const click = async (id, button, secret = undefined) => {
    const response = await route(slackClick(id, button, replies.url, secret));
    await Promise.all(work);
    return response;
  };
  const [approve, reject] = elements;
  expect((await click('U1', reject, 'another-secret')).status).toBe(401);
  await click('U9', reject);
  await click('U1', approve);
  await click('U2', reject);
  expect(replies.posts.map(({ text }) => text)).toEqual([
    'You may not decide this.',
    'Your verdict was taken.',
    expect.stringContaining('U1 has already approved it'),
  ]);
  await task.emit('more');
  expect((await task.result()).output).toBe('Refunded 120 of <!channel>.');
});

test.each([
  ['is taken', () => {}, 'Your verdict was taken.'],
  ['breaks', () => Promise.reject(new Error('Socket closed')), 'Your verdict may not have arrived. Click again.'],
])('the route of chat-approvals.md answers before a verdict that %s, and then reports it', async (_, end, text) => {
  const [replies, verdict] = [await standIn(), gate()];
  vi.stubEnv('SLACK_SIGNING_SECRET', 'the-signing-secret');
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => logged.mockRestore());
  const { slackRoute } = await import(secondFile('chat-approvals.md', folderFor('chat-approvals.md')));
  const route = slackRoute({ task: () => ({ approve: () => verdict.opened.then(end) }) }, ['U1']);

  const response = await route(slackClick('U1', { action_id: 'approve', value: '["task", "wait"]' }, replies.url));
  expect([response.status, replies.posts]).toEqual([200, []]);
  verdict.open();
  expect(await vi.waitUntil(() => replies.posts[0], 60_000)).toMatchObject({ text });
});

test('the plan of webhooks.md waits for its event, and its transfer for the webhook', async () => {
  const bank = await standIn();
  vi.stubEnv('BANK_URL', bank.url);
  const example = folderFor('webhooks.md');
  const client = await clientFor((await import(example.file)).default);
  const route = (await import(secondFile('webhooks.md', example))).bankRoute(client);
  const plan = parse(codeBlocks('docs/guides/webhooks.md').find(({ language }) => language === 'yaml').code);
  const task = await client.start({ plan });
  await task.emit('contract_signed', { iban: 'DE02' });

  const { metadata, ...transfer } = await vi.waitUntil(() => bank.posts[0], 60_000);
  expect(transfer).toEqual({ iban: 'DE02', amount: 500 });
  const body = JSON.stringify({ id: 'evt_1', metadata, receipt: 'r-7' });
  const deliver = () => route(new Request('http://localhost', { method: 'POST', body }));
  await deliver();
  expect(await task.result()).toMatchObject({ output: { receipt: 'r-7' }, effects: [{ status: 'applied' }] });
  expect((await deliver()).status).toBe(200);
});

test('the scripted plan of judgement.md needs no other reply, and without its return one is needed', async () => {
  const blocks = codeBlocks('docs/reference/judgement.md').filter(({ language }) => language === 'json');
  const plan = JSON.parse(blocks.at(-1).code);
  const model = await scriptedModel([{ json: { code: plan.code.slice(0, -1) } }, 'Written.', { json: plan }]);
  onTestFinished(() => model.close());
  const input = { type: 'object', properties: { orderId: { type: 'string' } } };
  const refund = defineTool({ name: 'refund_order', description: 'Refunds an order.', input, run: () => 'Refunded.' });
  const checked = { ...refund, check: (output) => output === 'Refunded.' };
  const client = await clientFor(defineAgent({ name: 'support', tools: [checked], model: model.config }));
  const run = async () => (await client.start({ goal: 'Refund order 1042' })).result();
  expect(await run()).toMatchObject({ status: 'done', output: 'Written.', usage: { modelCalls: 2 } });
  expect(await run()).toMatchObject({ status: 'done', output: 'The order is refunded.', usage: { modelCalls: 1 } });
});
