import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { expectRunsThatReplay, nextWait, runTask, startTask, statuses } from '../support/harness.js';
import { codeBlocks } from '../support/manual.js';
import { refusing, spy, writeSpy } from '../support/tools.js';

const orders = [60, 60, 30].map((total, at) => ({ id: `o${at}`, total }));
const documented = () =>
  parse(codeBlocks('docs/reference/plans.md').find(({ code }) => code.includes('initial:')).code);

function bank(options = {}) {
  const account = { amount: 100 };
  const pay = writeSpy('pay', {
    run({ id, amount }) {
      account.amount -= amount;
      return `paid ${id}`;
    },
    ...options,
  });
  const tools = [
    pay,
    spy('get_balance', { run: () => ({ ...account }) }),
    spy('find_orders', { run: () => ({ rows: orders }) }),
  ];
  return { tools, account, paid: () => pay.calls.map(({ args }) => args.id) };
}

test("the manual's group reads the balance in each round, and hands on a total", async () => {
  const { tools, paid } = bank();
  const { result, temporal, task } = await runTask({ tools }, { plan: documented() });
  expect([result.output, paid()]).toEqual([{ spent: 90, receipts: ['paid o0', null, 'paid o2'] }, ['o0', 'o2']]);
  expect(new Set(Object.values(statuses(result)))).toEqual(new Set(['completed']));
  await expectRunsThatReplay(temporal, task.id);
});

test("a round's write is checked again after its approval", async () => {
  const { tools, paid, account } = bank({ approval: true });
  const { task } = await startTask({ tools }, { plan: documented() });
  const first = await nextWait(task);
  await task.approve(first.id);
  const second = await nextWait(task, [first.id]);
  account.amount = 10;
  await task.approve(second.id);
  expect([(await task.result()).reason.code, paid()]).toEqual(['stale_check', ['o0']]);
});

test('a condition is checked again through a value that it reads', async () => {
  const { tools, paid, account } = bank({ approval: true });
  const steps = [
    { id: 'balance', tool: 'get_balance' },
    { id: 'left', value: '{{expr: steps.balance.amount - 60}}' },
    { id: 'pay', tool: 'pay', when: '{{steps.left}} >= 0', args: { id: 'o0', amount: 60 } },
  ];
  const { task } = await startTask({ tools }, { plan: { steps } });
  const wait = await nextWait(task);
  account.amount = 10;
  await task.approve(wait.id);
  expect([(await task.result()).reason.code, paid()]).toEqual(['stale_check', []]);
});

test('a group goes on under a replan that gives it again unchanged', async () => {
  const { tools, paid } = bank({ approval: ({ id }) => id === 'o2' });
  const { task } = await startTask({ tools }, { plan: documented() });
  const wait = await nextWait(task);
  const plan = documented();
  await task.replan('And look again.', {
    plan: { ...plan, steps: [...plan.steps, { id: 'after', tool: 'get_balance', requires: ['pay'] }] },
  });
  await task.approve(wait.id);
  expect([statuses(await task.result()).after, paid()]).toEqual(['completed', ['o0', 'o2']]);
});

test('a failed round ends the group, its earlier writes are undone, and a rerun starts from its first item', async () => {
  const undone = [];
  let isFrozen = true;
  const run = ({ id }) => (id === 'o2' && isFrozen ? refusing('It is frozen.')() : id);
  const { tools } = bank({ run, compensate: ({ id }) => void undone.push(id) });
  const { task, result } = await runTask({ tools }, { plan: documented() });
  expect([result.status, undone]).toEqual(['failed', ['o1', 'o0']]);
  isFrozen = false;
  expect((await (await task.rerun({ from: 'pay', confirm: true })).result()).output.receipts).toEqual([
    'o0',
    'o1',
    'o2',
  ]);
});

test('groups nest, end at `until`, and leave out the items that fail their `when`', async () => {
  const echo = spy('echo');
  const inner = {
    id: 'each',
    tool: 'echo',
    forEach: '{{item}}',
    args: { n: '{{expr: item * steps.outer.item.factor}}' },
  };
  const middle = { id: 'middle', forEach: '{{item.lists}}', steps: [inner] };
  const forEach = [
    { factor: 10, lists: [[1, 2], [3]] },
    { factor: 0 },
    { factor: 100, lists: [[], [4]] },
    { factor: 7, lists: [[5]] },
  ];
  const outer = { id: 'outer', forEach, when: '{{item.factor}} > 0', until: '{{item.factor}} == 100', steps: [middle] };
  const output = '{{expr: steps.each.flat().flat().filter(x => x).map(x => x.n)}}';
  const { result } = await runTask({ tools: [echo] }, { plan: { steps: [outer], output } });
  expect([result.output, new Set(echo.calls.map(({ requestId }) => requestId)).size]).toEqual([[10, 20, 30, 400], 4]);
});

test('with inOrder, an item starts once the one before has ended', async () => {
  const log = [];
  const slow = spy('slow', { run: ({ n }) => log.push(`+${n}`) && sleep(30).then(() => log.push(`-${n}`)) });
  await runTask(
    { tools: [slow] },
    { plan: { steps: [{ id: 'a', tool: 'slow', forEach: [1, 2, 3], inOrder: true, args: { n: '{{item}}' } }] } },
  );
  expect(log.join('')).toBe('+1-1+2-2+3-3');
});

test("a stranger's value needs approval after it has passed through a group", async () => {
  const tools = [writeSpy('pay'), spy('mail', { untrusted: true, run: () => ['XX66'] })];
  const group = {
    id: 'g',
    forEach: [1],
    initial: { to: '' },
    next: { to: '{{steps.mail[0]}}' },
    steps: [{ id: 'mail', tool: 'mail' }],
  };
  const each = {
    id: 'each',
    forEach: ['{{steps.g.to}}'],
    steps: [{ id: 'pay', tool: 'pay', args: { to: '{{item}}' } }],
  };
  const { task } = await startTask({ tools }, { plan: { steps: [group, each] } });
  expect(await nextWait(task)).toMatchObject({
    tool: 'pay',
    origins: expect.arrayContaining([{ argument: 'to', from: 'steps.each.item', untrusted: ['mail'] }]),
  });
});

const echo = { id: 'e', tool: 'echo' };
test.each([
  [{ id: 'g', steps: [echo] }, '"forEach"'],
  [{ id: 'g', forEach: [1], steps: [] }, 'at least one step'],
  [{ id: 'g', forEach: [1], steps: ['nope'] }, 'lists the unknown step "nope"'],
  [{ id: 'g', forEach: [1], steps: ['g'] }, 'within itself'],
  [{ id: 'g', forEach: '{{steps.e}}', steps: [echo] }, 'before its first round'],
  [{ id: 'g', forEach: [1], next: { n: 1 }, steps: [echo] }, 'not in "initial"'],
  [
    { id: 'g', forEach: [1], initial: { total: 0 }, steps: [{ ...echo, args: { n: '{{steps.g.totl}}' } }] },
    'Did you mean "total"?',
  ],
  [{ id: 'g', forEach: [1], steps: [{ ...echo, requires: ['last'] }] }, 'cycle'],
])('a faulty group is refused with its cause (%#)', async (group, cause) => {
  const { result } = await runTask(
    { tools: [spy('echo')] },
    { plan: { steps: [group, { id: 'last', tool: 'echo', requires: ['g'] }] } },
  );
  expect(result.reason.message).toContain(cause);
});
