import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { reportBundle } from '../../dist/report/bundles.js';
import { htmlOf, pageOf } from '../../dist/report/page.js';
import { traceOf } from '../../dist/report/trace.js';
import { createProject } from '../cli/project.js';
import { launchBrowser, noBrowser } from '../support/browser.js';
import { nextWait, serve } from '../support/harness.js';
import { hostile, restocking, spelled } from './scenario.js';

/** The log of 1,000 tool steps, a chain and then a fan, with a day's wait between. The last step fails. */
function largeLog() {
  const needs = (n) => (n === 0 ? [] : [`s${Math.min(n - 1, 499)}`]);
  const steps = Array.from({ length: 1_000 }, (_, n) => ({
    id: `s${n}`,
    kind: 'tool',
    label: 'echo',
    needs: needs(n),
  }));
  const calls = steps.flatMap(({ id: stepId }, n) => {
    const [at, data] = [n * 100 + (n < 500 ? 0 : 86_400_000), { requestId: stepId, attempt: 1, input: { n } }];
    const outcome = n === 999 ? { error: 'It broke.' } : { output: `result ${n}` };
    return [
      { at, stepId, type: 'tool_call', data },
      { at: at + 80, stepId, type: 'tool_result', data: { ...data, ...outcome } },
    ];
  });
  return [
    { at: 0, type: 'task', data: { agent: 'a', goal: 'Many steps', path: '' } },
    { at: 0, type: 'graph', data: { origin: 'caller', steps } },
    ...calls,
    { at: 86_500_000, type: 'state', data: { to: 'failed' } },
  ].map((event, position) => ({
    ...event,
    position,
    taskId: 'large',
    message: 'echo',
    at: new Date(event.at).toISOString(),
  }));
}

describe.skipIf(noBrowser)('the report in Chromium', () => {
  let [browser, folder] = [null, ''];
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'ynuo-report-'));
    browser = await launchBrowser();
  });
  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  async function open(file) {
    const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 900 } });
    const problems = [];
    const url = pathToFileURL(file).href;
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => problems.push(message.text()));
    page.on('request', (request) => request.url() !== url && problems.push(request.url()));
    await page.goto(url);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const focused = () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent);
    const part = (name) => page.getByRole('region', { name, exact: true });
    return { page, problems, press, focused, part, details: () => page.getByRole('complementary').innerText() };
  }

  test('shows a real task offline, by mouse and by keyboard, and its markup as text', async () => {
    const { ynuo } = await serve(await restocking());
    const task = await ynuo.start({ agent: 'shop', goal: `Restock ${hostile}`, mode: 'team' });
    await task.approve((await nextWait(task)).id);
    const { usage } = await task.result();
    const project = createProject();
    onTestFinished(project.remove);
    const file = join(folder, 'new', 'report.html');
    const [written, refused] = await Promise.all(
      [file, folder].map((out) => project.ynuo('report', task.id, '--out', out)),
    );
    expect([written.code, refused.code, refused.stderr]).toEqual([0, 2, expect.stringContaining('Cannot write')]);

    const { page, problems, press, focused, part, details } = await open(file);
    expect(await page.locator('h1').innerText()).toBe(`Restock ${spelled}`);
    const nodes = () =>
      part('Plan')
        .locator('.node')
        .evaluateAll((all) => all.map((node) => node.ariaLabel));
    expect(await nodes()).toContain('pay, tool step, completed, new, after ask');
    expect(await part('Plan').innerText()).toContain('Dropped: confirm');
    for (const bar of ['failure', 'backoff', 'wait', 'order', 'decision'])
      expect(await part('Time').locator(`.track .${bar}`).first().isVisible()).toBe(true);
    expect(await page.locator('tfoot').innerText()).toContain(usage.inputTokens.toLocaleString('en-US'));

    await press('Tab');
    expect(await focused()).toBe('pay');
    await press('Tab', 'Tab', 'ArrowLeft');
    expect(await nodes()).toContain('confirm, tool step, pending, after order, ask');
    await press('Tab', 'Enter', 'Tab', 'ArrowDown', 'Enter');
    expect(await details()).toContain(`3 left ${spelled}`);
    expect(await details()).toContain('the end');
    await press('Escape');
    expect(await focused()).toMatch(/^stock, tool step/);
    await press('Tab', 'ArrowDown');
    expect(await focused()).toMatch(/^stock, .*1 retried/);

    await part('Log')
      .getByRole('button', { name: /reflector: replan/ })
      .click();
    expect(await details()).toMatch(
      /Observation.*Closed <\/script>.*closed for good.*Confidence\s+0.8.*Tokens.*Latency/s,
    );
    expect([await page.locator('img').count(), await page.title(), problems]).toEqual([
      0,
      `${task.id} · Ynuo report`,
      [],
    ]);
    await expect(page.evaluate(() => fetch('data:,x'))).rejects.toThrow();

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).not.toBe(light);
  });

  test("keeps the reader's focus, choices and scroll position when a later report arrives", async () => {
    const contents = `
      import { h, render } from 'preact';
      import { ReportView } from './report-view.tsx';
      const root = document.body.appendChild(document.createElement('div'));
      globalThis.fetched = [];
      globalThis.draw = (report) => render(h(ReportView, { report, fetchValues: (refs) => fetched.push(...refs) }), root);`;
    const stdin = { contents, resolveDir: 'src/report/browser' };
    const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false });
    const file = join(folder, 'live.html');
    writeFileSync(file, htmlOf({ ...reportBundle, script: outputFiles[0].text }, 'report', null, ''));
    const { page, problems, press, focused, part, details } = await open(file);
    const log = largeLog();
    const draw = (count) =>
      page.evaluate((report) => globalThis.draw(report), {
        ...traceOf('large', log.slice(0, count), { state: 'executing', steps: [] }),
        attention: [],
      });

    log[2 + 2 * 60].data = { requestId: 's60', attempt: 1, inputRef: 'stored' };
    await draw(2 + 2 * 60 + 1);
    await part('Log').getByLabel('All').check();
    await press('Tab', 'End', 'Enter');
    await page.waitForFunction(() => globalThis.fetched.includes('stored'));
    expect(await details()).toContain('not yet over');
    const place = () =>
      part('Log')
        .locator('.log')
        .evaluate((list) => list.scrollTop);
    const before = await place();

    await draw(200);
    expect(await details()).toContain('result 60');
    expect([before > 0, await place(), await part('Log').getByLabel('All').isChecked()]).toEqual([true, before, true]);
    await press('Escape', 'ArrowDown');
    expect(await focused()).toContain('s61');
    expect(problems).toEqual([]);
  });

  test('keeps each of 1,000 steps in reach, and a day of waiting out of the way', async () => {
    const file = join(folder, 'large.html');
    writeFileSync(file, pageOf({ ...traceOf('large', largeLog(), { state: 'failed', steps: [] }), attention: [] }));
    const { page, problems, press, focused, details } = await open(file);
    expect([await page.locator('.node').count(), await page.locator('.lane').count()]).toEqual([1_000, 1_000]);
    await press('Tab', 'End');
    expect(await focused()).toBe('s999, tool step, failed, after s499');
    await press('Tab', 'End');
    const place = (n) =>
      page
        .locator('.track .bar')
        .nth(n)
        .evaluate((bar) => Number.parseFloat(bar.style.left));
    expect((await place(500)) - (await place(499))).toBeLessThan(20);
    await press('Tab');
    await page.keyboard.insertText('result 742');
    await press('Tab', 'Tab', 'Enter');
    expect(await details()).toMatch(/s742.*"n": 742.*result 742/s);
    expect(problems).toEqual([]);
  });
});
