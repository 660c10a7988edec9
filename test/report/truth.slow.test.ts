import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { z } from 'zod';
import { createProject } from '../cli/project.js';
import { launchBrowser, noBrowser } from '../support/browser.js';
import { chain, eventually, nextWait, serve, statuses, temporalAddress } from '../support/harness.js';
import { refusing, spy, writeSpy } from '../support/tools.js';

const letter = `Dear Ann,\n\n${'Two  spaces. '.repeat(900)}\nYours`;
const features = ['Single sign-on', 'Audit log', 'Support'];
const table = [
  '| Feature | Alpha | Beta | Gamma | Delta | Epsilon |',
  '| --- | --- | --- | --- | --- | --- |',
  ...features.map((name) => `| ${name} | yes \\| no | On request | Enterprise plan | Included | Not offered |`),
].join('\n');

const shop = defineAgent({
  name: 'shop',
  tools: [
    spy('check', { run: ({ sku }) => (sku === 'sku-17' ? refusing('It is not sold here.')() : 'fine') }),
    spy('compare', { run: () => `${table}\n\nSources: none.` }),
    writeSpy('render', { run: (_, { waitFor }) => waitFor('rendered') }),
    writeSpy('charge', {
      input: z.object({ card: z.string(), amount: z.number() }),
      compensate: ({ amount }) => amount > 20 && refusing('The bank is closed.')(),
    }),
    writeSpy('mail', { approval: true }),
    writeSpy('book', { compensate: ({ seat }) => seat === 'B' && refusing('The seat is locked.')() }),
  ],
  templates: [
    {
      name: 'review',
      inputs: { skus: { type: 'array' }, region: { type: 'string', default: 'north' } },
      steps: [
        { id: 'check', tool: 'check', args: { sku: '{{item}}' }, forEach: '{{inputs.skus}}', onError: 'continue' },
        { id: 'compare', tool: 'compare' },
      ],
      output: '{{steps.compare}}',
    },
  ],
});

describe.skipIf(noBrowser)('the report tells the truth', () => {
  let [browser, folder] = [null, ''];
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'ynuo-report-'));
    browser = await launchBrowser();
  });
  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  async function serveShop() {
    const setting = await serve(shop);
    const project = createProject();
    onTestFinished(project.remove);
    project.write('.env', `TEMPORAL_ADDRESS=${temporalAddress()}\nYNUO_HOME=${setting.home}\n`);
    const reportOn = async ({ id }, width = 1280) => {
      const file = join(folder, `${id}.html`);
      expect((await project.ynuo('report', id, '--out', file)).code).toBe(0);
      const page = await browser.newPage({ offline: true, viewport: { width, height: 800 } });
      await page.goto(pathToFileURL(file).href);
      const part = (name) => page.getByRole('region', { name, exact: true });
      return { page, part, details: page.getByRole('complementary') };
    };
    const show = async ({ id }) => (await project.ynuo('show', id)).stdout;
    return { ...setting, reportOn, show };
  }

  test('of an open approval with its whole arguments, and of a call that was never sent once the task is terminated', async () => {
    const { ynuo, temporal, reportOn } = await serveShop();
    const task = await ynuo.start({ plan: chain({ id: 'mail', tool: 'mail', args: { copies: 2, letter } }) });
    await nextWait(task);
    const open = await reportOn(task);
    expect(await open.page.locator('.pointer.person :is(dt, dd)').allTextContents()).toEqual([
      'copies',
      '2',
      'letter',
      letter,
    ]);

    await temporal.workflow.getHandle(task.id).terminate('Enough.');
    expect(statuses(await task.result())).toEqual({ mail: 'pending' });
    const { page, details } = await reportOn(task);
    expect(await page.locator('header .state').innerText()).toBe('terminated');
    expect(await page.locator('.pointer b').allTextContents()).toEqual(['terminated', 'never sent at mail']);
    await page.getByRole('button', { name: 'mail, tool step, pending' }).click();
    expect(await details.innerText()).toMatch(/Status\s+never sent/);
    // A long wait in the past is named under the timeline.
    expect(await page.locator('body').innerText()).not.toMatch(/(?<!s of )waiting|Waits|unknown/i);
  });

  test('of a plan that waits for approval, of a job that has only begun, and of the event that ends it', async () => {
    const { ynuo, reportOn } = await serveShop();
    const task = await ynuo.start({
      plan: chain({ id: 'film', tool: 'render', args: { reel: 7 } }),
      approvePlan: true,
    });
    const { id } = await nextWait(task);
    expect(await (await reportOn(task)).page.locator('.pointer.person').innerText()).toMatch(/render.*"reel": 7/s);

    await task.approve(id);
    await eventually(async () => (await task.status()).steps[0].waitsFor);
    const begun = await reportOn(task);
    expect(await begun.part('Now').innerText()).toMatch(/film\s+Waits for .*"rendered"/);
    expect(await begun.part('What was done').innerText()).toMatch(/no answer yet\s+render\s+reel\s7/);
    expect(await begun.page.locator('body').innerText()).not.toMatch(/unknown|pending/i);

    await task.emit('rendered', `${'frame '.repeat(400)}the end`);
    await task.result();
    const { part, details } = await reportOn(task);
    expect(
      await part('Log')
        .getByRole('button', { name: /render[:,] / })
        .allTextContents(),
    ).toEqual([expect.stringContaining('render: ok')]);
    await part('Log')
      .getByRole('button', { name: /The event "rendered" arrived/ })
      .click();
    expect(await details.innerText()).toContain('frame the end');
  });

  test('of an undo that failed, at the top and one click from its item', async () => {
    const { ynuo, reportOn } = await serveShop();
    const book = { id: 'book', tool: 'book', args: { seat: '{{item}}' }, forEach: ['A', 'B', 'C'] };
    const task = await ynuo.start({ plan: chain(book, { id: 'check', tool: 'check', args: { sku: 'sku-17' } }) });
    await task.result();
    const { page, details, part } = await reportOn(task);
    expect(await page.locator('header').innerText()).toMatch(/Writes undone\s+2 of 3/);
    const pointer = page.locator('.pointer.in_force');
    expect(await pointer.innerText()).toMatch(/still in force at book\[1\].*The seat is locked/is);
    await pointer.getByRole('button').click();
    expect(await details.innerText()).toContain('"seat": "B"');
    expect(await part('What was done').locator('td:first-child').allTextContents()).toEqual([
      'undo failed',
      'undone',
      'undone',
    ]);
  });

  const cards = ['10', '20', '30', '40'].map((amount) => ({ card: `card-${amount}`, amount: Number(amount) }));
  const charges = (forEach) => ({
    id: 'cards',
    tool: 'charge',
    args: { card: '{{item.card}}', amount: '{{item.amount}}' },
    forEach,
  });
  const rowsOf = async (part) =>
    (await part.locator('tbody tr').allInnerTexts()).map((row) => row.replace(/\s+/g, ' ').trim());

  test("of an open task's writes, and of each item that was refused or not undone, with its arguments", async () => {
    const { ynuo, reportOn, show } = await serveShop();
    const items = [...cards, { card: 'card-odd', amount: 'many' }, { card: 'card-bare' }];
    const task = await ynuo.start({
      plan: chain({ ...charges(items), onError: 'continue' }, { id: 'mail', tool: 'mail' }),
    });
    await nextWait(task);
    const [open, soFar] = await Promise.all([reportOn(task), show(task)]);
    expect((await rowsOf(open.part('What was done'))).sort()).toEqual(
      cards.map(({ card, amount }, index) => `done charge card ${card} amount ${amount} cards[${index}]`),
    );
    expect(soFar).toMatch(/Writes so far:\n( {2}applied +charge .*\n){4}\n/);

    await task.abort({ reason: 'Enough.' });
    await task.result();
    const [{ page, part, details }, text] = await Promise.all([reportOn(task, 375), show(task)]);
    const pointers = (await page.locator('.pointer').allInnerTexts()).join('\n');
    for (const shown of [pointers, text.slice(text.indexOf('Where it ended'))]) {
      expect(shown).toMatch(/cards\[2\][^[]*The bank is closed[^[]*"card":"card-30"/);
      expect(shown).toMatch(/cards\[3\][^[]*The bank is closed[^[]*"card":"card-40"/);
      expect(shown).toMatch(/cards\[4\][^[]*"card":"card-odd"/);
      expect(shown).toMatch(/cards\[5\][^[]*amount/);
    }
    const isCut = (lines) => lines.some((line) => line.scrollWidth > line.clientWidth || line.clientWidth < 280);
    await part('Log').scrollIntoViewIfNeeded();
    expect(await part('Log').locator('.what').evaluateAll(isCut)).toBe(false);
    await part('What was done')
      .getByRole('row', { name: /card-30/ })
      .getByRole('button')
      .click();
    expect(await details.innerText()).toMatch(/The bank is closed.*Request ID.*card-30/s);
  });

  test('of a dry run, which wrote nothing, and of a task that no worker has begun', async () => {
    const { ynuo, temporal, worker, reportOn } = await serveShop();
    const mail = { id: 'mail', tool: 'mail', args: { to: 'Ann', letter } };
    const task = await ynuo.start({ plan: chain(charges(cards.slice(0, 1)), mail), dryRun: true });
    await task.result();
    const { page, part } = await reportOn(task);
    expect(await page.locator('header').innerText()).toMatch(
      /Plan: charge, mail\s+This is a dry run. Nothing was written./,
    );
    expect(await rowsOf(part('What would be done'))).toEqual([
      expect.stringMatching(/^would need approval mail .*Ann.*Two spaces/),
      'would be done charge card card-10 amount 10 cards[0]',
    ]);
    expect(await page.locator('.pointer').count()).toBe(0);

    await worker.shutdown();
    const unserved = await ynuo.start({ agent: 'shop', goal: 'Pay the rent' });
    const waiting = await reportOn(unserved);
    const { startTime } = await temporal.workflow.getHandle(unserved.id).describe();
    expect(await waiting.page.locator('header time').getAttribute('datetime')).toBe(startTime.toISOString());
    const top = await waiting.page.locator('main').innerText();
    expect(top).toMatch(/not started.*Pay the rent.*No worker/s);
    expect(top).not.toContain('0 of 0');
  });

  test("of a template, its inputs and its one failed item, on a phone's screen", async () => {
    const { ynuo, reportOn } = await serveShop();
    const skus = Array.from({ length: 20 }, (_, index) => `sku-${index}`);
    const task = await ynuo.start({ template: 'review', inputs: { skus } });
    expect((await task.result()).status).toBe('done');
    const { page, details, part } = await reportOn(task, 375);
    expect(await part('Template').innerText()).toMatch(/review.*skus.*"sku-19".*region\s+north/s);
    expect(await part('Log').locator('.where').allTextContents()).toEqual(
      expect.arrayContaining(skus.map((_, index) => `check[${index}]`)),
    );

    const pointer = page.locator('.pointer');
    expect(await pointer.innerText()).toMatch(/failed at check\[17\].*It is not sold here/is);
    const url = page.url();
    for (const close of [
      () => page.keyboard.press('Escape'),
      () => page.goBack(),
      () => page.getByLabel('Close the details').click(),
    ]) {
      await pointer.getByRole('button').click();
      expect(await details.innerText()).toContain('"sku": "sku-17"');
      await page.locator('h1').click();
      await close();
      await details.waitFor({ state: 'hidden' });
      await page.waitForFunction(() => history.state === null);
      expect(page.url()).toBe(url);
    }

    const cells = await part('Result').getByRole('row').nth(1).getByRole('cell').allTextContents();
    expect(cells).toEqual(['Single sign-on', 'yes | no', 'On request', 'Enterprise plan', 'Included', 'Not offered']);
    const overflows = (element) => element.scrollWidth > element.clientWidth;
    expect([
      await part('Result').locator('.data').evaluate(overflows),
      await page.locator('html').evaluate(overflows),
    ]).toEqual([true, false]);
  });
});
