import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { codeBlocks, commandsOf, root, runCommand, startCommand } from '../support/manual.js';

const page = 'docs/tutorial.md';
const example = join(root, 'examples/tutorial');
const patiently = { timeout: 60_000 };

test('the tutorial shows the files of examples/tutorial', () => {
  const shown = codeBlocks(page).filter(({ language }) => ['ts', 'yaml'].includes(language));
  const files = ['ynuo.config.ts', 'refund.yaml', 'credit.yaml'];
  expect(shown.map(({ code }) => code)).toEqual(files.map((name) => readFileSync(join(example, name), 'utf8')));
});

test("the tutorial's commands pay once through an approval and a SIGKILL, and replan a second task", async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ynuo-tutorial-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  cpSync(example, folder, { recursive: true });
  // The first block installs the package, which test/package covers.
  const commands = commandsOf(page).slice(1).flat();
  const run = (line = commands.shift()) => runCommand(line, folder);
  const printed = (command, pattern) => vi.waitUntil(() => command.output().match(pattern), patiently);

  async function startWorker() {
    const worker = startCommand(commands.shift(), folder);
    await printed(worker, /Ready/);
    return worker;
  }

  async function startRefund(amount) {
    await run();
    const show = commands.shift();
    const approval = new RegExp(`needs approval to call refund_order.*"amount": ${amount}`, 's');
    await vi.waitFor(async () => expect(await run(show)).toMatch(approval), patiently);
  }

  const doomed = await startWorker();
  await startRefund(250);
  expect(readdirSync(folder)).not.toContain('payments');

  await run();
  const [, pid] = await printed(doomed, /The money has left.*kill -9 (\d+)/);
  expect(Number(pid)).toBe(doomed.child.pid);
  await run(commands.shift().replace('PID', pid));
  await vi.waitUntil(() => doomed.child.signalCode === 'SIGKILL', patiently);
  const worker = await startWorker();
  expect(await run()).toContain('Refunded 250 for order 1042.');
  expect(await run()).toBe(codeBlocks(page).find(({ language }) => language === 'text').code);

  await startRefund(180);
  await run();
  expect(await run()).toContain('Gave 180 in store credit for order 1043.');
  expect((await run()).trim().split('\n').sort()).toEqual([
    'credit of 180 for order 1043',
    'refund of 250 for order 1042',
  ]);
  expect(commands).toEqual([]);

  const [ui] = await printed(worker, /(?<=Temporal UI: )http:\/\/[\w.:]+/);
  const history = await (await fetch(`${ui}/api/v1/namespaces/default/workflows/ticket-2/history`)).text();
  expect(history).toMatch(/"name":\s*"replan"/);

  const [[overview, step, report]] = commandsOf('docs/guides/observability.md');
  expect(await run(overview)).toContain('Refunded 250');
  expect(await run(step)).toContain('attempt 2');
  await run(report);
  expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('Refund order 1042');
  worker.child.kill('SIGINT');
  await worker.ended;
});
