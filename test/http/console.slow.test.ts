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
import { chain, eventsOf, eventually, historiesOf, nextWait, serve } from '../support/harness.js';
import { gate, refusing, spy, writeSpy } from '../support/tools.js';
import { listenOn, portOf } from './console-support.js';

describe.skipIf(noBrowser)('the console in Chromium', () => {
  let browser = null;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());

  const phone = { width: 375, height: 700 };
  const staff = {
    ann: { permissions: ['finance'], can: ['view', 'decide', 'steer', 'start', 'halt'] },
    bob: { permissions: ['finance'] },
    dee: {},
    vic: { can: ['view'] },
  };

  async function open(url, { user = 'ann', viewport = { width: 1280, height: 900 } } = {}) {
    const context = await browser.newContext({ viewport, timezoneId: 'Asia/Tokyo', locale: 'en-US' });
    onTestFinished(() => context.close());
    await context.addCookies([{ name: 'user', value: user, url: new URL(url).origin }]);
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
    const follow = (name) => page.getByRole('link', { name }).first().click();
    /** The server gets the next commands of this name, and the page gets no reply to them. */
    const loseReplies = (name, times = 1) =>
      page.route(new RegExp(`ynuo=${name}$`), (route) => route.fetch().then(() => route.abort()), { times });
    return { page, problems, press, click, sees, follow, loseReplies };
  }

  /** The console on one exact path, behind a cookie. The suite's other tasks are out of its scope. */
  async function serveConsole(definition, { around = (response) => response, seesAll = false } = {}) {
    const agent = defineAgent({ name: `desk-${randomUUID().slice(0, 8)}`, ...definition });
    const setting = await serve(agent);
    const authorize = ({ headers }) => {
      const id = headers.get('cookie')?.replace('user=', '');
      const scope = seesAll ? 'all' : { agent: agent.name };
      const { permissions = [], ...abilities } = staff[id] ?? {};
      return staff[id] && { principal: { id, permissions }, scope, ...abilities };
    };
    const listen = (port) => {
      const handler = createConsole({
        client: setting.ynuo,
        agents: [agent],
        uiUrl: 'https://temporal.example/',
        authorize,
      });
      const answer = async (request) =>
        new URL(request.url).pathname === '/staff/console'
          ? around(await handler(request), request)
          : new Response(null, { status: 404 });
      return listenOn(answer, port);
    };
    let server = await listen(0);
    /** The server is away while `meanwhile` runs, and comes back with a new handler. */
    const restart = async (meanwhile) => {
      server.stop();
      await meanwhile();
      server = await listen(server.port);
    };
    const start = (request) => setting.ynuo.start({ agent: agent.name, ...request });
    return { ...setting, agent, start, restart, url: `http://127.0.0.1:${server.port}/staff/console` };
  }

  const payment = z.object({
    order: z.string().describe('The number of the order.'),
    cents: z.number().int(),
    currency: z.enum(['EUR', 'USD']),
    memo: z.string().optional(),
  });
  const paying = (order, cents = 25_000) => chain({ id: 'pay', tool: 'pay', args: { order, cents, currency: 'EUR' } });

  test('a request says why it is wanted, and two people edit and approve it, though replies are lost', async () => {
    const pay = writeSpy('pay', {
      input: payment,
      approval: { approvers: 2, permission: 'finance' },
      once: ({ order }) => order,
      caps: [{ name: `daily-${randomUUID()}`, amount: ({ cents }) => cents, max: 5_000_000, per: '24h' }],
    });
    const order = spy('get_order', { run: () => ({ id: '00123456789012345678901', cents: 25_000 }) });
    const { start, url } = await serveConsole({ tools: [pay, order, spy('mail')] });
    const args = { order: '{{steps.order.id}}', cents: '{{steps.order.cents}}', currency: 'EUR' };
    const plan = chain(
      { id: 'order', tool: 'get_order' },
      { id: 'pay', tool: 'pay', args, reason: 'The goods have arrived' },
      { id: 'mail', tool: 'mail', args: { cents: args.cents } },
    );
    const task = await start({ plan, goal: 'Pay the order', principal: { id: 'cy' } });
    const [ann, bob, vic] = await Promise.all(['ann', 'bob', 'vic'].map((user) => open(url, { user })));
    for (const text of [
      'The goods have arrived',
      'From the step "order" (cents)',
      'It is done only once',
      'This adds 25,000',
    ])
      await ann.sees(text);
    await ann.sees('An edit won\'t reach the step "mail".');
    await vic.sees('It needs 2 people with the permission finance');
    expect(await vic.page.getByRole('button').count()).toBe(0);
    expect(await vic.page.getByRole('link', { name: /New task|Chat/ }).count()).toBe(0);

    await ann.click('Edit');
    await ann.page.getByLabel('cents').fill('1.500');
    await ann.press('Enter');
    await ann.sees('must be a plain number');
    await ann.page.getByLabel('cents').fill('1500');
    await ann.page.getByLabel('currency').selectOption('USD');
    await ann.sees('The old value stays in the step "mail".');
    await ann.loseReplies('approve');
    await ann.click('Approve with these changes');
    await ann.sees('Your decision counted. Approved with your changes.');
    expect(await ann.page.locator('.settled :is(del, ins)').allTextContents()).toEqual(['25000', '1500', 'EUR', 'USD']);

    await ann.sees('You have approved this already.');
    await bob.sees(/Approved by ann\. It needs 1 more person/);
    await bob.sees(/ann, .* GMT\+9/);
    await eventually(async () => (await bob.page.getByRole('article').count()) === 1);
    await bob.sees('Changed by ann');
    expect(await bob.page.locator('del, ins').allTextContents()).toEqual(['25000', '1500', 'EUR', 'USD']);
    await bob.click('Approve with a reason');
    await bob.page.getByLabel('Reason').fill('As ordered');
    await bob.loseReplies('approve', 2);
    await bob.press('Enter');
    await bob.sees('Your decision counted.');
    await task.result();
    expect(pay.calls.map((call) => call.args)).toEqual([
      { order: '00123456789012345678901', cents: 1500, currency: 'USD' },
    ]);
    expect(pay.calls[0].approvals).toMatchObject([{ by: 'ann' }, { by: 'bob', reason: 'As ordered' }]);
    expect([ann.problems, bob.problems, vic.problems]).toEqual([[], [], []]);
  });

  test('an edit shows the default that it sends, and nothing is offered that takes a permission the user lacks', async () => {
    const input = z.object({ tip: z.number().default(5), memo: z.string().optional() });
    const pay = writeSpy('pay', { input, approval: true, run: () => Promise.reject(new Error('The line broke.')) });
    const { start, url } = await serveConsole({ tools: [pay] });
    const plan = chain({ id: 'pay', tool: 'pay', args: { tip: 0, memo: 'x' } });
    const task = await start({ plan, principal: { id: 'cy', permissions: ['finance'] } });
    const ann = await open(url);
    await ann.click('Edit');
    for (const label of ['tip', 'memo']) await ann.page.getByLabel(label).fill('');
    await ann.sees('If the tool has a default for memo');
    expect(await ann.page.locator('del, ins').allTextContents()).toEqual(['0', '5', 'x', 'left out']);
    await ann.click('Approve with these changes');

    const { page, sees, click } = await open(`${url}#/tasks/${encodeURIComponent(task.id)}`, { user: 'dee' });
    await sees('Ask someone who has them to have the write sent again.');
    expect(await page.getByRole('button', { name: 'It did not happen' }).count()).toBe(0);
    await click('Abort');
    await sees('Its writes stay in force.');
    await click('Abort the task');
    expect([(await task.result()).status, pay.calls[0].args]).toEqual(['aborted', { tip: 5 }]);
  });

  test('the inbox finds one request among many, keeps its place, drops what is settled and outlives a restart', async () => {
    const { start, url, restart } = await serveConsole({
      tools: [writeSpy('pay', { input: payment, approval: true })],
    });
    const ask = (order) =>
      start({ goal: `Pay supplier ${order}`, plan: paying(`PO-${order}`), labels: { run: 'may' } });
    const tasks = await Promise.all(Array.from({ length: 23 }, (_, index) => ask(1030 + index)));
    const { page, problems, sees, follow } = await open(url);
    const cards = page.getByRole('article');
    await sees('23 open requests, 20 on this page');
    await sees('Has waited');
    await page.getByLabel('Action').selectOption('pay');
    await cards.nth(19).getByRole('button', { name: 'Approve' }).waitFor();
    const title = await cards.nth(15).getByRole('link').innerText();
    await follow(title);
    await page.getByRole('heading', { name: title }).waitFor();
    await page.goBack();
    const isInView = (link) => link.getBoundingClientRect().top > 0 && link.getBoundingClientRect().top < innerHeight;
    await eventually(() => page.getByRole('link', { name: title }).evaluate(isInView));
    expect(await page.getByLabel('Action').inputValue()).toBe('pay');
    await follow('Next page');
    await sees('3 on this page');

    await page.getByLabel('Search').fill('po-1042');
    await sees('1 of 23 open requests');
    await page.reload();
    await sees('Pay supplier 1042');
    await restart(async () => {
      await sees('What you see may be out of date.');
      await tasks[12].approve((await nextWait(tasks[12])).id, { by: '<b>bob</b>' });
    });
    await sees('<b>bob</b> approved');
    await sees('0 of 22 open requests');
    await cards.waitFor({ state: 'detached' });
    expect([await page.locator('.banner').first().innerText(), problems]).toEqual(['', []]);
    await Promise.all(tasks.toSpliced(12, 1).map((task) => task.abort()));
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
    const { page, problems, press, click, sees } = await open(url, { viewport: phone });
    const card = (name) => page.getByRole('article', { name });

    await card('Approval: refund').getByRole('button', { name: 'Approve' }).focus();
    expect(await card('Approval').locator('dd pre').allTextContents()).toEqual([
      '250',
      secret,
      letter,
      `${spelled}\\u200b`,
    ]);
    await press('Tab', 'Enter');
    await click('Edit as JSON');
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
    await sees('What to do');
    expect(await card('Unknown outcome').innerText()).toMatch(
      new RegExp(`${wire.calls[0].requestId}.*Sent.*GMT\\+9.*The line dropped.*What to do`, 's'),
    );
    await click('It happened');
    await page.keyboard.insertText('{"ref": 12345678901234567890}');
    await press('Tab', 'Enter');
    await sees('too many digits to be sent exactly');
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
    await sees(/Your decision did not count\..*bob approved/);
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
    await page.locator('.writes tr', { hasText: /done.*book/ }).waitFor();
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
    await page.getByRole('complementary').getByText('to see it here').waitFor();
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

  test('a form survives a refusal and a lost reply, and a task waits in plain words for a worker', async () => {
    const pay = writeSpy('pay', { input: payment });
    const { url, worker, startWorker, agent, restart } = await serveConsole({ tools: [pay] });
    await worker.shutdown();
    const { page, problems, click, sees, follow, loseReplies } = await open(`${url}#/new`);
    const plan = page.getByLabel('Plan', { exact: true });
    await page.getByLabel('A plan').check();
    await plan.fill(JSON.stringify(paying('PO-7')));
    await page.getByLabel('Labels').fill('INV-7');
    await click('Start the task');
    await sees('as name=value');
    await page.getByLabel('Labels').fill('invoice=INV-7');
    await loseReplies('start', 2);
    await click('Start the task');
    await sees('It may still have got your command.');
    await click('Start the task');
    await sees('no worker has taken it yet');
    expect(await page.getByText('0 of 0').count()).toBe(0);
    await restart(() => sees('What you see may be out of date.'));
    await startWorker(agent);
    await page.locator('header .state.done').waitFor();

    await page.goBack();
    expect(await plan.inputValue()).toContain('PO-7');
    await page.getByLabel('Dry run').check();
    await click('Start the task');
    await page.locator('.dry-run').waitFor();
    await follow('Tasks');
    await page.getByLabel('Dry runs').check();
    await page.getByRole('link', { name: /done.*INV-7.*dry/ }).waitFor();
    expect([pay.calls.length, problems]).toEqual([1, []]);
  });

  test('a halt holds a payment until it is lifted, and caps, trouble and a replay each have their place', async () => {
    const cap = `daily-${randomUUID().slice(0, 8)}`;
    const pay = writeSpy('pay', {
      input: payment,
      caps: [{ name: cap, amount: ({ cents }) => cents, max: 30_000, per: '24h' }],
      compensate: refusing('It is too late.'),
    });
    const tools = [pay, spy('book', { run: refusing('The books are closed.') })];
    const { url, start, agent } = await serveConsole({ tools }, { seesAll: true });
    const { page, problems, click, sees, follow, loseReplies } = await open(`${url}#/halts`);
    await click('Halt writes');
    await page.getByLabel('Reason').fill('Bank incident');
    await page.getByLabel('Only this agent').fill(agent.name);
    await loseReplies('halt');
    await click('Halt them');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    const plan = chain(...paying('PO-9').steps, { id: 'book', tool: 'book' });
    const task = await start({ goal: 'Pay Acme', plan, labels: { invoice: cap } });
    const bob = await open(`${url}#/tasks?search=${cap}`, { user: 'bob' });
    await bob.page.getByRole('link', { name: /Pay Acme.*Bank incident/ }).waitFor();
    await bob.follow('Halts and caps');
    await bob.page.getByRole('listitem').getByText(`all writes of the agent ${agent.name}`).waitFor();
    expect([await bob.page.getByRole('button').count(), pay.calls]).toEqual([0, []]);

    await click('Lift', page.getByRole('listitem').filter({ hasText: agent.name }));
    await click('Lift the halt');
    await task.result();
    await page
      .getByRole('listitem')
      .filter({ hasText: cap })
      .getByText('25,000 of 30,000 used in any 24 hours')
      .waitFor();
    await bob.page.goBack();
    await bob.page.getByLabel('In trouble').check();
    await bob.page.getByRole('link', { name: /failed.*Pay Acme.*1 write not undone/ }).waitFor();

    await follow('Replay');
    const choose = (content) =>
      page.getByLabel("The replay's file").setInputFiles({
        name: 'may.json',
        mimeType: 'application/json',
        buffer: Buffer.from(JSON.stringify(content)),
      });
    await choose({ tasks: 3 });
    await sees('This is not a file from');
    const after = { tool: 'pay', stepId: 'pay', args: { memo: hostile, cents: 9 }, outcome: 'applied' };
    const differences = [{ kind: 'changed', tool: 'pay', after, changes: [{ argument: 'cents', from: 7, to: 9 }] }];
    await choose({
      totals: { tasks: 2, same: 1, different: 1, incomplete: 0, writes: 2, new: 0, gone: 0, changed: 1 },
      budget: { isSpent: false },
      tasks: [
        {
          taskId: task.id,
          agent: hostile,
          before: 'failed',
          after: 'done',
          differences,
          refused: [],
          notRehearsed: [],
        },
      ],
    });
    await sees('2 tasks: 1 same, 1 different, 0 incomplete.');
    expect(await page.locator('del, ins, h2 .kicker').allTextContents()).toEqual([spelled, '7', '9']);
    expect([await page.locator('img').count(), problems, bob.problems]).toEqual([0, [], []]);
  });

  test('a chat on a phone shows a question when it is asked, covers no button, and is listed for its user alone', async () => {
    const ship = writeSpy('ship', { approval: true });
    const model = await scriptedModel(({ schemaName, text }) => {
      if (schemaName !== 'plan') return 'Shipped.';
      return { json: { code: [text.includes('Berlin') ? "ship({ city: 'Berlin' })" : "$ask('To which city?')"] } };
    });
    onTestFinished(model.close);
    const { url, restart } = await serveConsole({ tools: [ship], model: model.config });
    const { page, problems, press, sees, follow, loseReplies } = await open(`${url}#/chat`, { viewport: phone });
    const box = page.getByLabel('Message', { exact: true });
    await box.fill(`Ship it${'\nplease'.repeat(40)}`);
    await loseReplies('send');
    await press('Enter');
    await sees('Your next message answers the question.');
    await page.getByRole('log').getByText('To which city?').waitFor();
    await box.fill('Berlin');
    await restart(() => sees('What you see may be out of date.'));
    await press('Enter');
    const reject = page.getByRole('button', { name: 'Reject' });
    const isAboveComposer = async () => {
      const [button, composer] = [await reject.boundingBox(), await box.boundingBox()];
      return button.y + button.height < composer.y && composer.y + composer.height <= phone.height;
    };
    await eventually(isAboveComposer);
    await sees('You asked for this yourself');
    await (await open(url, { user: 'bob' })).click('Approve');
    await sees('Shipped.');
    await follow('New or earlier chat');
    await follow(/Ship it/);
    await sees('ship: approved by bob');
    await page.locator('summary', { hasText: /done\s*ship/ }).waitFor();
    expect([await page.locator('.message.user').count(), ship.calls.map(({ args }) => args), problems]).toEqual([
      2,
      [{ city: 'Berlin' }],
      [],
    ]);
    await (await open(`${url}#/chat`, { user: 'bob' })).sees('You have none yet.');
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
    const { url, ynuo } = await serveConsole({ tools: [ship], model: model.config }, { around: withCors });
    const { page, problems, press, sees } = await open(`${url}#/chat`);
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

    await ynuo.task(task).approve(id, { by: 'bob' });
    await sees(`Shipped ${spelled}`);
    await page.reload();
    await sees(`Shipped ${spelled}`);
    expect(await page.getByRole('log').locator('.message > pre').allTextContents()).toEqual([
      'Ship it',
      `Shipped ${spelled}`,
    ]);
    expect([ship.calls.length, await page.locator('img').count(), problems]).toEqual([1, 0, []]);
  });

  test('ynuo dev prints the link of a console that answers only under a loopback name', async () => {
    const dev = projectForTest().start('dev', '--console-port', '0', '--task-queue', `dev-${randomUUID()}`);
    const [, url] = await dev.says(/Console: (http:\/\/127\.0\.0\.1:\d+\/\w+\/)/);
    const { page, follow, sees } = await open(`${url}#/new`);
    expect(await page.getByLabel('Agent').inputValue()).not.toBe('');
    await follow('Inbox');
    await sees(/\d open request/);
    const statusAs = (host) =>
      new Promise((resolve) => get(url, { headers: { host } }, (response) => resolve(response.resume().statusCode)));
    const hosts = [`localhost:${new URL(url).port}`, 'rebound.example', '127.0.0.1.rebound.example'];
    expect(await Promise.all(hosts.map(statusAs))).toEqual([200, 403, 403]);
    dev.child.kill('SIGINT');
    expect((await dev.ended).code).toBe(0);
  });
});
