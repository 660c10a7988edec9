import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { locateServer } from '../../dist/server/locate.js';
import { launchBrowser, noBrowser } from '../support/browser.js';
import { chain, eventually, nextWait, serve } from '../support/harness.js';
import { refusing, spy, writeSpy } from '../support/tools.js';

const markup = '<img src=x> **bold** [link](/x) "a" -- `b` ``` $1 $2 http://127.0.0.1/';

test.skipIf(noBrowser)(
  "the embedded server's UI shows a task as text, and filters by agent, state and principal",
  async () => {
    const home = mkdtempSync(join(tmpdir(), 'ynuo-ui-'));
    const server = await locateServer({ home, start: true });
    onTestFinished(() => server.release().then(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 })));
    const tools = [spy('stock', { run: refusing(`Down ${markup}\x1b[31m`) }), writeSpy('refund', { approval: true })];
    const { ynuo, temporal } = await serve(defineAgent({ name: 'support', tools }), server.connection);
    const plan = chain(
      { id: 'look', tool: 'stock', onError: 'continue' },
      { id: 'pay', tool: 'refund', args: { sum: 5 } },
    );
    // The filter must find a task whose other branch goes on.
    plan.steps.push({ id: 'hold', wait: '1h' });
    const start = (id) => ynuo.start({ id: `of-${id}`, goal: `Refund ${markup}`, principal: { id }, plan });
    const [task, other] = [await start('acme'), await start('globex')];
    const wait = await nextWait(task);
    await nextWait(other);

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.route(
      ({ origin }) => origin !== server.uiUrl,
      (route) => route.abort(),
    );
    const workflows = `${server.uiUrl}/namespaces/default/workflows`;
    const filter = "YnuoAgent = 'support' AND YnuoState = 'waiting_input' AND YnuoPrincipal = 'acme'";
    await eventually(async () => (await temporal.workflow.count("YnuoState = 'waiting_input'")).count === 2);
    await page.goto(`${workflows}?query=${encodeURIComponent(filter)}`);
    await page.getByRole('link', { name: 'of-acme', exact: true }).waitFor({ timeout: 60_000 });
    expect(await page.getByText('of-globex').count()).toBe(0);

    await page.getByRole('link', { name: 'of-acme', exact: true }).click();
    await page.getByText('pay: refund').first().waitFor({ timeout: 60_000 });
    await page.getByText('User Metadata').first().click();
    const frameWith = (text) =>
      eventually(async () => {
        for (const frame of page.frames().slice(1)) {
          const shown = await frame.evaluate('document.querySelector("main")?.innerText').catch(() => '');
          if (shown?.trim().startsWith(text)) return { shown, elements: await frame.locator('img, a, em').count() };
        }
      });
    const asText = markup.replace('```', '` ` `');
    const [summary, details] = [await frameWith('Refund'), await frameWith('Goal:')];
    expect([summary.shown.trim(), summary.elements, details.elements]).toEqual([`Refund ${asText}`, 0, 0]);
    expect(details.shown).toContain(`failed look: stock, stock: Down ${asText}\uFFFD[31m`);
    expect(details.shown).toContain('waiting pay: refund');
    expect(details.shown).toContain(`{"id":"${wait.id}","by":"your name"}`);

    await task.abort();
    await eventually(async () => (await temporal.workflow.count("YnuoState = 'aborted'")).count === 1);
  },
);
