import { expect, onTestFinished, test, vi } from 'vitest';
import { ToolError } from 'ynuo';
import { z } from 'zod';
import { createProject } from '../cli/project.js';
import { eventually, nextWait, serve, startTask, temporalAddress } from '../support/harness.js';
import { refusing, spy } from '../support/tools.js';
import { hostile, restocking, spelled } from './scenario.js';

/** The command line beside a worker's store, or without `home` on another machine. */
function terminal(home = undefined) {
  const project = createProject();
  onTestFinished(project.remove);
  if (home) project.write('.env', `TEMPORAL_ADDRESS=${temporalAddress()}\nYNUO_HOME=${home}\n`);
  return project;
}

const inOrder = (...parts) =>
  new RegExp(parts.map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')).join('.*'), 's');

test('one timeline covers a task and its sub-agent: waiting, followed, ended and by step', async () => {
  const { ynuo, home, worker } = await serve(await restocking());
  const task = await ynuo.start({ agent: 'shop', goal: `Restock ${hostile}`, mode: 'team' });
  const [near, far] = [terminal(home), terminal()];
  const wait = await nextWait(task);
  const following = far.start('show', task.id, '--follow');
  let followed = '';
  following.child.stdout.on('data', (text) => {
    followed += text;
  });

  const waiting = (await far.ynuo('show', task.id)).stdout;
  const story = ['planner: team', '✗ [stock] stock, attempt 1: error', 'attempt 2: ok', 'Order for buyer'];
  const more = ['│ [answer] price: ok', 'Order for buyer done', '✗ [order] Step "order" failed', 'replanner: replan'];
  const settle = `ynuo approve ${task.id} ${wait.id}`;
  expect(waiting).toMatch(inOrder(`Goal   Restock ${spelled}`, ...story, ...more, 'Where it stands', '[pay]', settle));
  await vi.waitFor(() => expect(followed).toContain(settle), { timeout: 90_000 });
  await task.approve(wait.id, { by: 'Ada' });
  const { code, stdout } = await following.ended;
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(inOrder(...story, ...more, 'Ada approved', 'Output:\nRestocked.')),
  ]);

  await worker.shutdown();
  const [ended, step, order, json, unknown] = await Promise.all(
    [[], ['--step', 'stock'], ['--step', 'ask'], ['--json'], ['--step', 'stok']].map((options) =>
      near.ynuo('show', task.id, ...options),
    ),
  );
  expect(ended.stdout).toMatch(inOrder('Steps:', 'pay', 'Orders:', 'result: It is 250.', ...story, ...more, 'done'));
  expect(step.stdout).toMatch(
    inOrder('attempt 1', 'Error: The shelf is busy.', `Output: 3 left ${spelled}`, 'the end'),
  );
  expect(step.stdout).not.toContain('buyer');
  expect(order.stdout).toMatch(
    inOrder('Thought: I look it up.', 'Tokens:', 'Observation: It costs 250.', 'observer: pass'),
  );
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean "stock"') });
  const { timeline, usageByRole, result } = JSON.parse(json.stdout);
  expect(timeline[0].data.goal).toBe(`Restock ${hostile}`);
  expect(timeline.map(({ at }) => at)).toEqual(timeline.map(({ at }) => at).sort());
  expect(usageByRole.reduce((sum, { inputTokens }) => sum + inputTokens, 0)).toBe(result.usage.inputTokens);
  for (const text of [waiting, stdout, ended.stdout, step.stdout, json.stdout]) expect(text).not.toContain('\x1b');
});

test('a retry and a missing worker are pointed at, with step states from the log', async () => {
  const busy = spy('busy', { run: () => Promise.reject(new ToolError('Too many requests.', { retryAfter: 600_000 })) });
  const steps = [
    { id: 'first', tool: 'echo' },
    { id: 'second', tool: 'busy', requires: ['first'] },
    { id: 'third', tool: 'echo', requires: ['second'] },
  ];
  const { task, worker, home } = await startTask({ tools: [spy('echo'), busy] }, { plan: { steps } });
  await eventually(async () => (await task.status()).retrying);
  await worker.shutdown();
  const [near, far] = await Promise.all([terminal(home), terminal()].map(({ ynuo }) => ynuo('show', task.id)));
  expect(near.stdout).toMatch(/completed +first.*running +second.*pending +third/s);
  // The sentence depends on whether Temporal still lists the stopped worker.
  expect(near.stdout).toMatch(
    /no worker +No worker .*Start one.*retrying +\[second\] busy, attempt 1: error. Too many/s,
  );
  expect(far).toMatchObject({ code: 0, stderr: expect.stringContaining("not in this folder's store") });
});

test('a failure is pointed at with its cause, and routine calls are folded', async () => {
  const steps = [
    { id: 'many', tool: 'echo', forEach: Array.from({ length: 14 }, (_, n) => n) },
    { id: 'send', tool: 'broken', requires: ['many'] },
  ];
  const tools = [spy('echo'), spy('broken', { run: refusing('The account is closed.') })];
  const { task, home } = await startTask({ tools }, { plan: { steps } });
  await task.result();
  const { stdout } = await terminal(home).ynuo('show', task.id);
  expect(stdout).toMatch(inOrder('… 6 more', 'Where it ended', '[send] broken: The account is closed.', '--step send'));
});

test('the one item of 300 that fails before its call is named with its arguments', async () => {
  const forEach = Array.from({ length: 300 }, (_, n) => ({ n: n === 7 ? 'seven' : n }));
  const steps = [{ id: 'count', tool: 'echo', args: { n: '{{item.n}}' }, forEach }];
  const { task, home } = await startTask(
    { tools: [spy('echo', { input: z.object({ n: z.number() }) })] },
    { plan: { steps } },
  );
  await task.result();
  const { stdout } = await terminal(home).ynuo('show', task.id);
  expect(stdout).toMatch(
    inOrder('[count[7]] echo was not called', 'Where it ended', '[count[7]]', 'With {"n":"seven"}'),
  );
});
