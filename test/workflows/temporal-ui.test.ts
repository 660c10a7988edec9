import { expect, test } from 'vitest';
import { detailsOf } from '../../dist/core/machine/details.js';
import { initialState } from '../../dist/core/machine/state.js';
import { chain, eventually, runTask, startTask } from '../support/harness.js';
import { gate, refusing, spy, writeSpy } from '../support/tools.js';

test('on a server without the search attributes a task runs, and its details show how it ended', async () => {
  const plan = chain({ id: 'look', tool: 'stock' });
  const { task, temporal } = await runTask({ tools: [spy('stock', { run: refusing('Closed.') })] }, { plan });
  await expect(temporal.workflow.count("YnuoState = 'failed'")).rejects.toThrow();
  const { currentDetails } = await temporal.workflow.getHandle(task.id).query('__temporal_workflow_metadata');
  expect(currentDetails).toContain('- **failed** look: stock, stock: Closed.');
});

test('the details of a long plan show where the work is, within what the server takes', () => {
  const steps = Array.from({ length: 10_000 }, (_, n) => ({
    step: { id: `s${n}`, instruction: '字'.repeat(500) },
    status: n < 7_000 ? 'failed' : n === 7_000 ? 'running' : 'pending',
    error: { code: 'x', message: '字'.repeat(1_500) },
  }));
  const details = detailsOf({ ...initialState({}, 0), steps });
  expect(details).toContain('- **running** s7000');
  expect(Buffer.byteLength(details)).toBeLessThan(20_000);
});

const detailsWith = (args) =>
  detailsOf(
    { ...initialState({}, 0), prompt: { wait: { id: 'w', kind: 'approval', message: 'Approve.', ...args } } },
    't1',
  );

test('the details show the exact arguments, or say that they are cut and where to read them', () => {
  const args = { text: `two  spaces\n\ttab \`\`\`\n\u202e\u{e0041}${'x'.repeat(1_000)}` };
  const [, shown] = /```json\n(.*)\n```/s.exec(detailsWith({ args }));
  expect([JSON.parse(shown), /\p{Cf}/u.test(shown)]).toEqual([args, false]);
  expect(detailsWith({ args: { text: 'x'.repeat(7_000) } })).toMatch(/are cut.*ynuo show t1/);
  expect(detailsWith({ argsRef: 'abc' })).toMatch(/too long.*ynuo show t1/);
});

test('a call and an undo that fail for good are failed activities, and the details say what is still in force', async () => {
  const book = writeSpy('book', { compensate: ({ n }) => (n === 2 ? refusing('Too late.')() : null) });
  const plan = chain(
    { id: 'book', tool: 'book', forEach: [1, 2, 3], args: { n: '{{item}}' } },
    { id: 'look', tool: 'stock' },
  );
  const { task, temporal } = await runTask({ tools: [book, spy('stock', { run: refusing('Closed.') })] }, { plan });
  const handle = temporal.workflow.getHandle(task.id);
  const { events } = await handle.fetchHistory();
  expect(events.flatMap((event) => event.activityTaskFailedEventAttributes?.failure.message ?? [])).toEqual([
    'stock: Closed.',
    'Its undo failed: Too late.',
  ]);
  const { currentDetails } = await handle.query('__temporal_workflow_metadata');
  expect(currentDetails).toMatch(
    /2 writes undone, 1 not undone.*still in force\*\* `book\[1\]`: `book {"n":2}`. Its undo failed: Too late/s,
  );
  expect(currentDetails).not.toContain('steps completed');
});

test('a write that cannot be undone is not shown as an undo', async () => {
  const plan = chain({ id: 'mail', tool: 'mail' }, { id: 'look', tool: 'stock' });
  const { task, temporal } = await runTask(
    { tools: [writeSpy('mail'), spy('stock', { run: refusing('Closed.') })] },
    { plan },
  );
  const { events } = await temporal.workflow.getHandle(task.id).fetchHistory();
  const labels = events.flatMap(({ activityTaskScheduledEventAttributes: scheduled, userMetadata }) =>
    scheduled ? `${scheduled.activityType.name} ${Buffer.from(userMetadata?.summary?.data ?? [])}` : [],
  );
  expect(labels.filter((label) => label.includes('mail'))).toEqual([
    'ynuo.callTool "mail: mail"',
    'ynuo.abandonUndo "mail: mail stays in force"',
  ]);
});

test('the sender of a replan update learns of a refusal, also while a step still runs', async () => {
  const held = gate();
  const tools = [spy('stock', { run: () => held.opened.then(() => 1), timeout: '1m' }), spy('echo')];
  const { task } = await startTask({ tools }, { plan: chain({ id: 'look', tool: 'stock' }) });
  await eventually(() => tools[0].calls.length);
  const replan = (tool) =>
    task.replan('More.', { plan: chain({ id: 'more', tool, args: { n: '{{steps.look}}' } }), check: true });
  await expect(replan('ecko')).rejects.toThrow('Did you mean "echo"');
  await expect(task.replan('Think again.', { check: true })).rejects.toMatchObject({ code: 'no_model' });
  await replan('echo');
  held.open();
  expect((await task.result()).output).toEqual({ n: 1 });
});
