import { randomUUID } from 'node:crypto';
import { get } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { createConsole } from 'ynuo/http';
import { scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { projectForTest } from '../cli/project.js';
import { hostile, spelled } from '../report/scenario.js';
import { launchBrowser, noBrowser } from '../support/browser.js';
import { chain, eventsOf, historiesOf, nextWait, serve } from '../support/harness.js';
import { gate, spy, writeSpy } from '../support/tools.js';
import { portOf } from './console-support.js';

describe.skipIf(noBrowser)('the console in Chromium', () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  async function open(url, viewport = { width: 1280, height: 900 }) {
    const context = await browser.newContext({ viewport });
    onTestFinished(() => context.close());
    await context.addCookies([{ name: 'user', value: 'ann', url: new URL(url).origin }]);
    const page = await context.newPage();
    const problems = [];
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => message.text().startsWith('Failed to load') || problems.push(message.text()));
    page.setDefaultTimeout(60_000);
    await page.goto(url);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const click = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
    const sees = (text) => page.getByText(text).first().waitFor();
    return { page, problems, press, click, sees };
  }

  /** The console on one exact path, behind a cookie. The suite's other tasks are out of its scope. */
  async function serveConsole(definition, around = (response) => response) {
    const agent = defineAgent({ name: `desk-${randomUUID().slice(0, 8)}`, ...definition });
    const setting = await serve(agent);
    const handler = createConsole({
      client: setting.ynuo,
      agents: [agent],
      uiUrl: 'https://temporal.example/',
      authorize: ({ headers }) =>
        headers.get('cookie') === 'user=ann' && { principal: { id: 'ann' }, scope: { agent: agent.name } },
    });
    const port = await portOf(async (request) =>
      new URL(request.url).pathname === '/staff/console'
        ? around(await handler(request), request)
        : new Response(null, { status: 404 }),
    );
    const start = (request) => setting.ynuo.start({ agent: agent.name, ...request });
    return { ...setting, start, url: `http://127.0.0.1:${port}/staff/console` };
  }

  test('a card stays open after a first approval, and keeps up with who has agreed', async () => {
    const pay = writeSpy('pay', { approval: { approvers: 3 } });
    const { start, url } = await serveConsole({ tools: [pay] });
    const task = await start({ plan: chain({ id: 'pay', tool: 'pay' }) });
    const { id } = await nextWait(task);
    const { page, problems, click, sees } = await open(url);
    await sees('It needs 3 people.');
    await click('Approve with a reason');
    await page.getByLabel('Reason').fill('As ordered');
    await click('Approve');
    await sees('Approved by ann. It needs 2 more people.');
    await click('Approve');
    await sees('"ann" has approved already');
    await task.approve(id, { by: '<b>bob</b>' });
    await sees('Approved by ann and <b>bob</b>. It needs 1 more person.');
    await task.approve(id, { by: 'cy' });
    await task.result();
    expect([pay.calls[0].approvals[0], problems]).toMatchObject([{ by: 'ann', reason: 'As ordered' }, []]);
  });

  test('the inbox shows whole, real arguments as text, and settles each kind of request by keyboard on a phone', async () => {
    const [secret, letter] = ['hunter2-of-ann', `${'A long  line. '.repeat(700)}\nThe end`];
    const input = z.object({ amount: z.number().max(500), password: z.string(), letter: z.string(), note: z.string() });
    const refund = writeSpy('refund', { approval: true, input });
    const wire = writeSpy('wire', {
      delivery: 'at-most-once',
      run: () => Promise.reject(new Error('The line dropped.')),
    });
    const tools = [refund, wire, spy('account', { run: () => ({ password: secret }) })];
    const { start, url, temporal } = await serveConsole({ tools });
    const args = { amount: 250, password: '{{steps.account.password}}', letter, note: `${hostile}\u200b` };
    const steps = [
      { id: 'account', tool: 'account' },
      { id: 'refund', tool: 'refund', args },
      { id: 'ask', wait: { question: `Where to? ${hostile}` } },
      { id: 'wire', tool: 'wire' },
    ];
    const task = await start({ goal: hostile, plan: { steps, output: ['{{steps.ask}}', '{{steps.wire}}'] } });
    const planned = await start({ plan: chain({ id: 'again', tool: 'account', args: { id: 7 } }), approvePlan: true });
    const { page, problems, press, click, sees } = await open(url, { width: 375, height: 700 });
    const card = (name) => page.getByRole('article', { name });

    await card('Approval: refund').getByRole('button', { name: 'Approve' }).focus();
    expect(await card('Approval').locator('dd').allTextContents()).toEqual([
      '250',
      secret,
      letter,
      `${spelled}\\u200b`,
    ]);
    await press('Tab', 'Enter');
    const box = page.getByLabel('Arguments');
    const edit = async (amount) => {
      await box.fill((await box.inputValue()).replace(/"amount": \d+/, `"amount": ${amount}`));
      await press('Control+Enter');
    };
    await edit(9_000);
    await sees(/amount.*500/);
    await edit(100);
    await sees('Approved with your changes.');

    await page.getByLabel('Answer', { exact: true }).fill('Berlin');
    await press('Tab', 'Tab', 'Enter');
    // A settled card takes the focus.
    await sees('Answered.');
    await click('It happened');
    await page.keyboard.insertText('{"ref": 12345678901234567890}');
    await press('Tab', 'Enter');
    await sees('too large to be sent exactly');
    await page.getByLabel('Its result').fill('{"ref": 12}');
    await press('Tab', 'Enter');
    expect((await task.result()).output).toEqual(['Berlin', { ref: 12 }]);
    expect(refund.calls.map((call) => call.args)).toEqual([{ ...args, amount: 100, password: secret }]);
    const verdicts = (await eventsOf(task)).filter(({ type }) => ['approved', 'answered', 'resolved'].includes(type));
    expect(verdicts.map(({ data }) => data.by)).toEqual(['ann', 'ann', 'ann']);
    const payloads = JSON.stringify(await historiesOf(temporal, task.id)).match(/"data":"[^"]*"/g);
    expect(payloads.map((data) => Buffer.from(data.slice(8, -1), 'base64').toString()).join()).not.toContain(secret);

    expect(await card('Plan').innerText()).toMatch(/again.*account.*"id": 7/s);
    await click('Reject', card('Plan'));
    await page.keyboard.insertText('Not today');
    // Somebody else decides while the verdict is on its way.
    await page.route(/ynuo=reject/, async (route) => {
      await planned.approve((await nextWait(planned)).id, { by: 'bob' });
      await route.continue();
    });
    await press('Enter');
    await sees('Your decision did not count.');
    await sees('Nothing waits for a person.');
    await sees('You see only the tasks of the agent desk-');
    expect(await page.locator('html').evaluate((html) => html.scrollWidth)).toBe(375);
    expect([await page.locator('img').count(), problems]).toEqual([0, []]);
  });

  test('a task is started, followed live, paused, replanned and aborted, and open details stay open', async () => {
    const [exported, undone] = [gate(), []];
    const run = async (_, { progress }) => {
      progress({ done: 3, total: 8 });
      await exported.opened;
      return `${'row '.repeat(500)}the last row`;
    };
    const tools = [
      spy('export', { run, timeout: '5m' }),
      writeSpy('book', { compensate: () => void undone.push('book') }),
    ];
    const steps = chain(
      { id: 'book', tool: 'book' },
      { id: 'export', tool: 'export' },
      { id: 'paid', wait: { event: 'paid' } },
    ).steps;
    const { url } = await serveConsole({
      tools,
      templates: [{ name: 'close', inputs: { month: { default: 'May' } }, steps }],
    });
    const { page, problems, click, sees } = await open(`${url}#/new`);
    await page.getByLabel('A template').check();
    await click('Start the task');
    await sees('3 of 8');
    expect(await page.getByRole('region', { name: 'Template' }).innerText()).toMatch(/close.*month\s+May/s);
    const id = new URL(page.url()).hash.split('/').at(-1);
    expect(await page.getByRole('link', { name: /Temporal UI/ }).getAttribute('href')).toBe(
      `https://temporal.example/namespaces/default/workflows/${id}`,
    );

    await page
      .getByRole('region', { name: 'Log' })
      .getByRole('button', { name: /export, attempt 1/ })
      .click();
    exported.open();
    await page.getByRole('complementary').getByText('the last row').waitFor();
    await page.goBack();
    await page.getByRole('complementary').getByText('Choose a step').waitFor();
    await page.getByRole('region', { name: 'Now' }).getByText('Waits for the event "paid"').waitFor();

    await click('Pause');
    await sees('It is paused.');
    await click('Resume');
    await click('Replan');
    await page.getByText('Bring the new steps').click();
    const replan = async (step) => {
      await page
        .getByRole('dialog')
        .getByLabel('Plan')
        .fill(JSON.stringify({ steps: [{ id: 'next', ...step }] }));
      await click('Replan', page.getByRole('dialog'));
    };
    await replan({ tool: 'bok' });
    await page.getByRole('dialog').getByText('Did you mean "book"').waitFor();
    await replan({ wait: { question: 'Go on?' } });
    await page.getByRole('article', { name: 'Question: Go on?' }).waitFor();
    await click('Abort');
    await click('Abort the task');
    await page.locator('.pointer.aborted').getByText('ann aborted the task.').waitFor();
    await page.getByRole('link', { name: 'Tasks' }).click();
    await page.getByRole('link', { name: new RegExp(`aborted.*${id}`) }).waitFor();
    expect([undone, problems]).toEqual([['book'], []]);
  });

  test('a chat has its approval in place and outlives a reload, and another site can neither read, drive nor frame it', async () => {
    const ship = writeSpy('ship', { approval: true });
    const plan = { code: ['ship({})'] };
    const model = await scriptedModel(({ schemaName }) =>
      schemaName === 'plan' ? { json: plan } : `Shipped ${hostile}`,
    );
    onTestFinished(model.close);
    // The worst that middleware can do: it grants every site everything.
    const withCors = (response, { method, headers }) => {
      const granted = method === 'OPTIONS' ? new Response(null, { status: 204 }) : response;
      granted.headers.set('access-control-allow-origin', headers.get('origin') ?? '*');
      granted.headers.set('access-control-allow-credentials', 'true');
      granted.headers.set('access-control-allow-headers', 'content-type, x-ynuo-console');
      return granted;
    };
    const { url, ynuo } = await serveConsole({ tools: [ship], model: model.config }, withCors);
    const { page, problems, press, click, sees } = await open(`${url}#/chat`);
    await page.getByLabel('Message', { exact: true }).fill('Ship it');
    await press('Enter');
    await page.getByRole('article', { name: 'Approval: ship' }).waitFor();

    const task = (await page.getByRole('link', { name: 'Report' }).first().getAttribute('href')).split('/').at(-1);
    const { id } = await nextWait(ynuo.task(task));
    const other = await page.context().newPage();
    const framing = () => new Response(`<iframe src="${url}"></iframe>`, { headers: { 'content-type': 'text/html' } });
    await other.goto(`http://127.0.0.1:${await portOf(framing)}/`);
    const tryFromOtherSite = async ([url, body]) => {
      const init = { credentials: 'include', headers: { 'x-ynuo-console': '1', 'content-type': 'application/json' } };
      await fetch(`${url}?ynuo=approve`, { method: 'POST', mode: 'no-cors', credentials: 'include', body }).catch(
        () => {},
      );
      const answers = [
        fetch(`${url}?ynuo=inbox&input={"count":9}`, init),
        fetch(`${url}?ynuo=approve`, { ...init, method: 'POST', body }),
        fetch(url, init),
      ];
      return (await Promise.all(answers)).map(({ status }) => status);
    };
    expect(await other.evaluate(tryFromOtherSite, [url, JSON.stringify({ task, id })])).toEqual([403, 403, 403]);
    expect([await other.frames()[1].locator('nav').count(), ship.calls]).toEqual([0, []]);
    await other.close();

    await click('Approve');
    await sees(`Shipped ${spelled}`);
    await page.reload();
    await sees(`Shipped ${spelled}`);
    expect(await page.getByRole('log').locator('pre').allTextContents()).toEqual(['Ship it', `Shipped ${spelled}`]);
    expect([ship.calls.length, await page.locator('img').count(), problems]).toEqual([1, 0, []]);
  });

  test('ynuo dev prints the link of a console that answers only under a loopback name', async () => {
    const dev = projectForTest().start('dev', '--console-port', '0', '--task-queue', `dev-${randomUUID()}`);
    const [, url] = await dev.says(/Console: (http:\/\/127\.0\.0\.1:\d+\/)/);
    const { page } = await open(`${url}#/new`);
    expect(await page.getByLabel('Agent').locator('option').count()).toBeGreaterThan(0);
    const statusAs = (host) =>
      new Promise((resolve) => get(url, { headers: { host } }, (response) => resolve(response.resume().statusCode)));
    const hosts = [`localhost:${new URL(url).port}`, 'rebound.example', '127.0.0.1.rebound.example'];
    expect(await Promise.all(hosts.map(statusAs))).toEqual([200, 403, 403]);
    dev.child.kill('SIGINT');
    expect((await dev.ended).code).toBe(0);
  });
});
