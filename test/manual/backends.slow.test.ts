// The guides to putting agents into a product.
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { build } from 'esbuild';
import express from 'express';
import { Hono } from 'hono';
import { expect, onTestFinished } from 'vitest';
import { defineAgent } from 'ynuo';
import support from '../../examples/backend/ynuo.config.js';
import { connect } from '../cli/mcp/support.js';
import { launchBrowser, noBrowser } from '../support/browser.js';
import { eventually } from '../support/harness.js';
import { listenOnLoopback } from '../support/loopback.js';
import { codeBlocks, root, startCommand } from '../support/manual.js';
import { guideTest, useOwnServer } from './guide.js';

const server = useOwnServer();

guideTest(
  'backend.md',
  'the program prints a refund, and any client finds its task',
  async (guide) => {
    await guide.serve(support);
    expect((await guide.run('ynuo.start')).logged).toMatch(/status: 'done',\s+output: \{ refundId: 'refund-\w{8}' \}/);
    const client = await (await guide.run('lib/ynuo.ts')).ynuo();
    expect((await client.task('ticket-77').result()).effects).toMatchObject([{ status: 'applied' }]);
    guide.expectExcerpt('banner', 'test/server/bundled.slow.test.ts');
  },
  { server },
);

guideTest(
  'tenants.md',
  "the program has a tenant's own instructions, and lists, counts and erases its task",
  async (guide) => {
    const model = await guide.model([{ json: { answer: 'Bonjour.' } }]);
    const [definition] = guide.take('ynuo.erase').split('const ynuo');
    const { ynuo } = await guide.serve((await import(guide.write('agent.ts', definition))).support);
    const { logged } = await guide.run('ynuo.erase');
    expect(model.requests[0].text).toContain('You answer for Acme. Reply in French.');
    expect(logged).toMatch(/^\S+ \w+\n\{\s+tasks: 1,\s+modelCalls: 1,.*\}\n\{\s+tasks: 1,.*unreached: \[\]/s);
    expect((await ynuo.usage({ principal: 'acme/ann' })).tasks).toBe(0);
  },
  { server },
);

guideTest(
  'conversations.md',
  'the program holds two turns, and the page chats through Express and Hono',
  async (guide) => {
    const answers = ['A lamp and a desk.', 'It is on its way.', 'Hello, Ann.'];
    const model = await guide.model(answers.map((answer) => ({ json: { answer } })));
    await guide.serve(defineAgent({ name: 'support' }));
    const written = [];
    const terminal = { write: (text) => written.push(text) };
    const { logged } = await guide.run('task.stream', {
      given: { terminal },
      replace: { 'process.stdout': 'terminal' },
    });
    expect(written.join('')).toBe(answers[0] + answers[1]);
    expect(model.requests[1].text).toContain(answers[0]);
    expect(logged).toContain('Where is the second one?');

    const given = { userOf: () => ({ id: 'ann', shop: 'north' }) };
    const { POST: handler } = await guide.run('createHandler({', { given });
    const [honoApp, expressApp] = [new Hono(), express()];
    await guide.run('honoApp', { given: { handler, honoApp, expressApp } });
    const entry = `${guide.take('useAgentChat')}
      import { createRoot } from 'react-dom/client';
      createRoot(document.querySelector('main')).render(<Chat id="chat-8" />);`;
    const stdin = { contents: entry, loader: 'jsx', resolveDir: guide.folder };
    const { outputFiles } = await build({ stdin, bundle: true, jsx: 'automatic', write: false, logLevel: 'error' });
    expressApp.get('/', (_, response) => response.send('<main></main><script src="/page.js"></script>'));
    expressApp.get('/page.js', (_, response) => response.type('js').send(outputFiles[0].text));

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto((await listenOnLoopback(createServer(expressApp))).origin);
    await page.locator('[aria-busy=false]').waitFor();
    await page.getByLabel('Message').fill('Hello');
    await page.keyboard.press('Enter');
    await page.getByText(answers[2]).waitFor();
    await page.locator('[aria-busy=false]').waitFor();
    expect(await (await honoApp.request('/api/chat/chat-8/messages')).text()).toContain(answers[2]);
  },
  { server, skip: noBrowser },
);

guideTest(
  'console.md',
  'the route serves the page to staff alone',
  async (guide) => {
    await guide.serve(support);
    const staffMemberOf = ({ headers }) => headers.has('cookie') && { email: 'ann@example.com', permissions: [] };
    const { GET } = await guide.run('createConsole', { given: { staffMemberOf } });
    const listener = getRequestListener(GET, { overrideGlobalObjects: false });
    const { origin } = await listenOnLoopback(createServer(listener));
    const [stranger, staff] = [await fetch(origin), await fetch(origin, { headers: { cookie: 'staff' } })];
    expect([stranger.status, staff.status]).toEqual([401, 200]);
    expect(staff.headers.get('content-type')).toContain('text/html');
  },
  { server },
);

guideTest(
  'serving-mcp.md',
  "an assistant gets the shipping agent's tools, and over HTTP only a known caller does",
  async (guide) => {
    const findUser =
      "const findUserByToken = (header) => header === 'Bearer ann' && { id: 'ann', roles: [], tenant: 'n' };";
    const shipping = codeBlocks('docs/guides/people.md')[0].code;
    guide.write('ynuo.config.ts', [shipping, findUser, guide.take('authorize')].join('\n'));
    const { command, args } = guide.data('mcpServers').mcpServers.shipping;
    const local = args.map((word) =>
      word.replace('/srv/shop/node_modules/ynuo/', root).replace('/srv/shop', guide.folder),
    );
    const assistant = new Client({ name: 'assistant', version: '1' });
    await assistant.connect(new StdioClientTransport({ command, args: local, env: process.env, stderr: 'ignore' }));
    onTestFinished(() => assistant.close());
    expect((await assistant.listTools()).tools.map(({ name }) => name).sort()).toEqual(
      ['shipping', 'shipping_ship', 'get_task', 'answer_task', 'list_tasks', 'cancel_task'].sort(),
    );
    const { structuredContent } = await assistant.callTool({ name: 'shipping_ship', arguments: {} });
    expect(JSON.stringify(structuredContent.waitingFor)).toContain('Which address?');

    const http = startCommand('ynuo mcp --http 0 --no-worker', guide.folder);
    const [url] = await eventually(() => http.output().match(/http:\/\/127[\d.:]+\/mcp/));
    await expect(connect('2026', { url, token: 'eve' })).rejects.toThrow();
    expect(await (await connect('2026', { url, token: 'ann' })).call('list_tasks')).toMatchObject({ tasks: [] });
  },
  { server },
);
