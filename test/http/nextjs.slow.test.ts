// The handler, the hook on AI SDK 7 and the console, in a production build of the app in test/nextjs.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { defineAgent, defineTool } from 'ynuo';
import { scriptedModel } from 'ynuo/testing';
import { z } from 'zod';
import { launchBrowser, noBrowser } from '../support/browser.js';
import { eventually, nextWait, serve } from '../support/harness.js';
import { root } from '../support/manual.js';

const app = join(root, 'test/nextjs');
const next = join(app, 'node_modules/next/dist/bin/next');
// Next.js would otherwise report its use, and ask the registry about a lock file that it doubts.
const quiet = { NEXT_TELEMETRY_DISABLED: '1', NEXT_IGNORE_INCORRECT_LOCKFILE: '1', NODE_ENV: 'production' };

/** With a copy of the package, because Next.js treats a linked one as the app's own code. */
async function build() {
  if (!existsSync(next)) throw new Error('Next.js is not installed. Run "npm ci --prefix test/nextjs".');
  const installed = join(app, 'node_modules/ynuo');
  rmSync(installed, { recursive: true, force: true });
  for (const name of ['package.json', 'dist']) cpSync(join(root, name), join(installed, name), { recursive: true });
  await promisify(execFile)(process.execPath, [next, 'build'], { cwd: app, env: { ...process.env, ...quiet } });
}

async function start(settings, port = 0) {
  const env = { ...process.env, ...quiet, ...settings };
  const server = spawn(process.execPath, [next, 'start', '-H', '127.0.0.1', '-p', String(port)], { cwd: app, env });
  const exited = once(server, 'exit');
  const kill = () => (server.kill('SIGKILL') ? exited : undefined);
  onTestFinished(kill);
  let output = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (output += text));
  await eventually(() => output.includes('Ready') || server.exitCode !== null);
  expect(output).toContain('Ready');
  return { url: new URL(output.match(/http:\/\/127[\d.:]+/)[0]), kill };
}

test.skipIf(noBrowser)(
  'in Next.js, a chat outlives a restart, and staff approve in the console',
  async () => {
    const made = [];
    const tool = (name) =>
      defineTool({
        name,
        description: `Does ${name}.`,
        input: z.object({}),
        approval: true,
        run: () => made.push(name),
      });
    const model = await scriptedModel(({ body, text }) => {
      if (text.includes('Thank you')) return 'You are welcome.';
      const name = ['reserve', 'refund'][body.messages.filter(({ role }) => role === 'tool').length];
      return name ? { toolCalls: [{ name }] } : 'It is refunded.';
    });
    onTestFinished(() => model.close());
    const agent = defineAgent({ name: 'support', tools: [tool('reserve'), tool('refund')], model: model.config });
    await build();
    const { ynuo, home, taskQueue, address } = await serve(agent);
    const settings = { TEMPORAL_ADDRESS: address, YNUO_HOME: home, TASK_QUEUE: taskQueue };
    const { url, kill } = await start(settings);

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const [page, staff] = [await browser.newPage(), await browser.newPage()];
    const errors = [];
    for (const tab of [page, staff]) tab.on('pageerror', (error) => errors.push(error));
    const reaches = (status) => page.locator(`[data-status=${status}]`).waitFor();
    async function say(text) {
      await page.getByLabel('Message').fill(text);
      await page.keyboard.press('Enter');
    }
    await page.goto(url.href);
    await reaches('ready');
    await say('Refund it');
    await page.getByRole('button', { name: 'Confirm' }).click();
    await page.getByText('refund waiting').waitFor();

    const task = ynuo.task((await ynuo.messages({ session: 'chat', principal: { id: 'ann' } }))[0].taskId);
    const body = JSON.stringify({ task: task.id, id: (await nextWait(task)).id });
    await staff.goto(`${url}console`);
    await staff.getByRole('link').or(staff.getByRole('button')).first().waitFor();
    const approval = { method: 'POST', headers: { 'content-type': 'application/json', 'x-ynuo-console': '1' }, body };
    expect(await staff.evaluate(async (init) => (await fetch('?ynuo=approve', init)).status, approval)).toBe(200);
    await staff.close();

    await kill();
    await task.result();
    await say('Thank you');
    await reaches('reconnecting');
    await start(settings, url.port);
    await page.getByText('You are welcome.').waitFor();
    await reaches('ready');
    const shown = ['Refund it', 'reserve done', 'refund done', 'It is refunded.', 'Thank you', 'You are welcome.'];
    expect(await page.locator('main p').allTextContents()).toEqual(shown);
    await page.reload();
    await reaches('ready');
    expect(await page.locator('main p').allTextContents()).toEqual(shown);
    expect([made, errors]).toEqual([['reserve', 'refund'], []]);
  },
  300_000,
);
