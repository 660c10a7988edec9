// The example as its command starts it, in Chromium, with a network and a worker that fail.

import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from 'ynuo/testing';
import { launchBrowser, noBrowser } from '../support/browser.js';
import { eventually } from '../support/harness.js';
import { root } from '../support/manual.js';
import { temporalAddress } from '../support/temporal-address.js';

const main = join(root, 'examples/support-desk/main.mjs');
const cwd = mkdtempSync(join(tmpdir(), 'ynuo-desk-'));
afterAll(() => rmSync(cwd, { recursive: true, force: true, maxRetries: 5 }));

const care = 'Rinse the teapot with hot water after each use, and let it dry with the lid off. Never use soap. ';
const longAnswer = (opening) => `${opening} ${care.repeat(6)}That is all.`;

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** Passes a model's replies on, and after `hold()` stops the next one shortly before its end. */
async function holdingRelay(model) {
  const gates = [];
  const server = createServer(async (request, response) => {
    const released = gates.shift();
    const reply = await fetch(`${model.url}/chat/completions`, { method: 'POST', body: await textOf(request) });
    const events = (await reply.text()).split(/(?<=\n\n)/);
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') });
    response.write(events.slice(0, -5).join(''));
    await released;
    response.end(events.slice(-5).join(''));
  });
  function hold() {
    const gate = new AbortController();
    gates.push(once(gate.signal, 'abort'));
    return () => gate.abort();
  }
  return { url: await listen(server), hold, close: () => server.close().closeAllConnections() };
}

/** The network between the browser and the server. */
async function network(port) {
  const sockets = new Set();
  const server = createTcpServer((near) => {
    const far = connect(port, '127.0.0.1');
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}));
    near.pipe(far).pipe(near);
  });
  function cut() {
    for (const socket of sockets) socket.destroy();
  }
  return { url: await listen(server), cut, close: () => cut(server.close()) };
}

test('without a model, the example says that it needs one', () => {
  const { status, stderr } = spawnSync(process.execPath, [main], { cwd, encoding: 'utf8' });
  expect([status, stderr]).toEqual([2, expect.stringContaining('This needs a model')]);
});

describe.skipIf(noBrowser)('the support desk', () => {
  let [model, relay, desk, exited, link, browser] = [];
  let output = '';
  let opening = 'First draft.';

  beforeAll(async () => {
    model = await scriptedModel(({ body, text }) => {
      if (text.includes('Thank you')) return 'You are welcome.';
      if (!text.includes('Refund the teapot')) return longAnswer(opening);
      const calls = [{ name: 'list_orders' }, { name: 'refund_order', args: { orderId: '1040', amount: 48 } }];
      const call = calls[body.messages.filter(({ role }) => role === 'tool').length];
      return call ? { toolCalls: [call] } : `The teapot ${text.includes('receipt') ? 'is' : 'is not'} refunded.`;
    });
    relay = await holdingRelay(model);
    const settings = { TEMPORAL_ADDRESS: temporalAddress(), OPENAI_BASE_URL: `${relay.url}/v1` };
    const env = { ...process.env, ...settings, YNUO_MODEL: 'scripted', PORT: '0', NODE_ENV: 'production' };
    desk = spawn(process.execPath, [main], { cwd, env });
    exited = once(desk, 'exit');
    for (const stream of [desk.stdout, desk.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
      });
    }
    browser = await launchBrowser();
    await eventually(() => output.includes('Serving support') || desk.exitCode !== null, 100_000);
    expect(output).toContain('Serving support');
    link = await network(Number(output.match(/is at http:\S+:(\d+)/)[1]));
  });

  afterAll(async () => {
    await browser?.close();
    link?.close();
    relay?.close();
    desk?.kill();
    await Promise.all([exited, model?.close()]);
  });

  async function visit() {
    const page = await browser.newPage({ viewport: { width: 900, height: 640 } });
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    page.setDefaultTimeout(60_000);
    await page.goto(link.url);
    const press = (name) => page.getByRole('button', { name, exact: true }).click();
    return {
      page,
      press,
      sees: (text) => page.getByText(text).waitFor(),
      async say(text) {
        await page.getByLabel('Message').fill(text);
        await press('Send');
      },
      async bubbles() {
        await page.locator('[aria-busy=false]').waitFor();
        return page.locator('.bubble').allTextContents();
      },
    };
  }

  test('an answer is shown once and whole after a reload and a dropped connection', async () => {
    const { page, say, sees, bubbles } = await visit();
    const asked = model.requests.length;
    const release = relay.hold();
    await say('How do I care for it?');
    await sees(opening);
    await page.reload();
    await sees(opening);
    link.cut();
    await sees('Reconnecting');
    release();
    await sees('That is all.');
    expect(await bubbles()).toEqual(['How do I care for it?', longAnswer(opening)]);
    await page.reload();
    await sees('That is all.');
    expect(await bubbles()).toEqual(['How do I care for it?', longAnswer(opening)]);
    expect(model.requests).toHaveLength(asked + 1);
  });

  test('a refund waits for the customer, across a reload', async () => {
    const { page, press, sees, bubbles } = await visit();
    await press('Refund the teapot');
    await sees('Refund €48 for order 1040?');
    await page.reload();
    await sees('Refund €48 for order 1040?');
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
    await press('Confirm');
    await sees('is refunded');
    expect(await bubbles()).toEqual(['Refund the teapot', 'The teapot is refunded.']);
    expect(await page.locator('.call').allTextContents()).toEqual(['Looking up your orders done', 'Refund done']);
  });

  test('stop ends the task, and the chat goes on', async () => {
    const { say, press, sees, bubbles } = await visit();
    onTestFinished(relay.hold());
    await say('How do I care for it?');
    await sees(opening);
    await press('Stop');
    await sees('This was stopped.');
    expect(await bubbles()).toEqual(['How do I care for it?', 'This was stopped. Nothing was changed.']);
    await say('Thank you');
    await sees('You are welcome.');
  });

  test('a customer who stops after the refund is told so, and finds that chat again', async () => {
    const { page, press, sees, bubbles } = await visit();
    await press('Refund the teapot');
    await sees('Refund €48 for order 1040?');
    onTestFinished(relay.hold());
    await press('Confirm');
    await sees('Refund done');
    await press('Stop');
    await sees('This was stopped.');
    const said = ['Refund the teapot', 'This was stopped. Done, and still in force: Refund.'];
    expect(await bubbles()).toEqual(said);
    await page.goto(link.url);
    const earlier = page.getByRole('link', { name: 'Refund the teapot' });
    await earlier.waitFor();
    if (process.env.SCREENSHOT) await page.screenshot({ path: `${process.env.SCREENSHOT}.chats.png` });
    await earlier.click();
    await sees('This was stopped.');
    expect(await bubbles()).toEqual(said);
    expect(await page.locator('.call').allTextContents()).toEqual(['Looking up your orders done', 'Refund done']);
  });

  test("the answer that a worker's death cut off is replaced, not continued", async () => {
    const { say, sees, bubbles } = await visit();
    onTestFinished(relay.hold());
    await say('How do I care for it?');
    await sees(opening);
    opening = 'Second draft.';
    process.kill(Number(output.match(/worker is process (\d+)/)[1]), 'SIGKILL');
    await sees('That is all.');
    expect(await bubbles()).toEqual(['How do I care for it?', longAnswer('Second draft.')]);
  });
});
