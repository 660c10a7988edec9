// The tutorial's test runs the commands of observability.md, and the test of ynuo/testing runs testing.md.
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import { defineAgent, defineTool } from 'ynuo';
import { createTestEnvironment, scriptedModel } from 'ynuo/testing';
import { codeBlocks, commandsOf, root, runCommand } from '../support/manual.js';

// Inside the package, where 'ynuo' and 'zod' resolve, and in a folder that git ignores.
mkdirSync(join(root, '.ynuo'), { recursive: true });
const scratch = mkdtempSync(join(root, '.ynuo/guides-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

const openingExample = (guide) => codeBlocks(`docs/guides/${guide}`)[0];

/** A folder with the tutorial's files, and the guide's opening example under the name in its first line. */
function folderFor(guide) {
  const folder = mkdtempSync(join(scratch, `${guide}-`));
  const { code } = openingExample(guide);
  const file = join(folder, code.match(/^(?:\/\/|#) (\S+)\n/)?.[1] ?? 'main.ts');
  cpSync(join(root, 'examples/tutorial'), folder, { recursive: true });
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, code);
  return { folder, file };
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
    'observability.md',
    'testing.md',
  ]);
  const files = guides.filter((guide) => openingExample(guide).language === 'ts').map((guide) => folderFor(guide).file);
  files.push(join(root, 'examples/tutorial/ynuo.config.ts'));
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

test('the scripted plans of judgement.md need no other reply, and without outputIsAnswer one is needed', async () => {
  const blocks = codeBlocks('docs/reference/judgement.md').filter(({ language }) => language === 'json');
  const [lines, plan] = blocks.slice(-2).map(({ code }) => JSON.parse(code));
  const model = await scriptedModel([
    { json: plan },
    { json: { ...plan, outputIsAnswer: undefined } },
    'Written.',
    { json: lines },
  ]);
  onTestFinished(() => model.close());
  const input = { type: 'object', properties: { orderId: { type: 'string' } } };
  const refund = defineTool({ name: 'refund_order', description: 'Refunds an order.', input, run: () => 'Refunded.' });
  const client = await clientFor(defineAgent({ name: 'support', tools: [refund], model: model.config }));
  const run = async () => (await client.start({ goal: 'Refund order 1042' })).result();
  expect(await run()).toMatchObject({ status: 'done', output: 'Refunded.', usage: { modelCalls: 1 } });
  expect(await run()).toMatchObject({ status: 'done', output: 'Written.', usage: { modelCalls: 2 } });
  expect(await run()).toMatchObject({ status: 'done', output: 'The order is refunded.', usage: { modelCalls: 1 } });
});
