import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { readAudit } from '../../src/client/reads/audit.js';
import { eraseTree } from '../../src/platform/store/removal/erasure.js';
import { removeTree } from '../../src/platform/store/removal/pruning.js';
import { recordOf } from '../../src/record/open-record.js';
import { maxRoots } from '../../src/record/task-lists.js';
import { ynuo as command, opened, placeIn } from '../platform/store/support.js';
import { chain, connect, eventually, modelByRole, nextWait } from '../support/harness.js';
import { spy, writeSpy } from '../support/tools.js';
import { listed, listedIds } from './tenants/support.js';

export async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

const input = { type: 'object', properties: { cents: { type: 'number' }, memo: { type: 'string' } } };
export const payment = (args = { cents: 5 }) => chain({ id: 'find', tool: 'find' }, { id: 'pay', tool: 'pay', args });
const typesOf = (entries) => entries.map(({ type }) => type);

export async function shop({ databaseUrl = undefined, readsStore = true, approval = false, ...options } = {}) {
  const setting = await connect({ readsStore: readsStore && !databaseUrl });
  const tools = [spy('find', { run: () => ({ cents: 700 }) }), writeSpy('pay', { input, approval })];
  await setting.startWorker(defineAgent({ name: 'shop', tools, ...options }), { databaseUrl });
  const env = databaseUrl ? { YNUO_DATABASE_URL: databaseUrl } : { YNUO_HOME: setting.home };
  const run = async (request) => {
    const task = await setting.ynuo.start({ plan: payment(), ...request });
    await task.result();
    return task.id;
  };
  return { ...setting, env, run, audit: (filter) => all(setting.ynuo.audit(filter)) };
}

/** The tests of the audit and of labels that depend on the database. */
export function testAudit(createDatabase = undefined) {
  const shopIn = async (options) => {
    const databaseUrl = await createDatabase?.();
    return { ...(await shop({ databaseUrl, ...options })), databaseUrl };
  };

  describe.each(createDatabase ? [false] : [true, false])('a client that has the store: %s', (readsStore) => {
    test('finds entries by task, labels, tool, agent, principal and time', async () => {
      const { run, audit, ynuo } = await shopIn({ readsStore });
      const first = await run({ labels: { invoice: 'INV-7', site: '北京' }, principal: { id: 'ann' } });
      const between = new Date();
      const second = await run({ labels: { invoice: 'INV-8', site: '北京' } });
      await ynuo.lift((await ynuo.halt({ tool: 'pay', reason: 'A drill', by: 'bo' })).id, { by: 'cy' });
      const tasksIn = async (filter) => [...new Set((await audit(filter)).map(({ taskId }) => taskId))];

      expect(await audit({ labels: { invoice: 'INV-7' }, tool: 'pay' })).toMatchObject([
        {
          type: 'tool_call',
          taskId: first,
          tool: 'pay',
          agent: 'shop',
          principal: 'ann',
          data: { input: { cents: 5 } },
        },
        { type: 'tool_result', labels: { invoice: 'INV-7', site: '北京' } },
      ]);
      expect(await tasksIn({ labels: { site: '北京' } })).toEqual([first, second]);
      expect(await tasksIn({ labels: { site: '北京', invoice: 'INV-8' } })).toEqual([second]);
      expect(await tasksIn({ labels: { invoice: 'INV-9' } })).toEqual([]);
      expect(await tasksIn({ task: second })).toEqual([second]);
      expect(await tasksIn({ principal: 'ann' })).toEqual([first]);
      expect(await tasksIn({ agent: 'shop', since: between })).toEqual([second]);
      expect(await tasksIn({ until: between })).toEqual([first]);
      expect(await tasksIn({ agent: 'other' })).toEqual([]);
      expect((await audit({ tool: 'pay' })).slice(4)).toMatchObject([
        { type: 'halt', data: { by: 'bo', reason: 'A drill' } },
        { type: 'lift', data: { by: 'cy' } },
      ]);
      await expect(audit({ labels: { invoce: 'INV-7' } })).rejects.toMatchObject({
        code: 'unknown_label',
        message: expect.stringContaining('Did you mean "invoice"?'),
      });
      await expect(audit({ task: 'nobody' })).rejects.toMatchObject({ code: 'unknown_task' });
    });

    test('lists open and ended tasks by label, whoever started them, and dry runs only on request', async () => {
      const { run, audit, ynuo, temporal, taskQueue } = await shopIn({ readsStore });
      const labels = { batch: randomUUID() };
      const ended = await run({ labels });
      await run({ labels: { batch: 'another' } });
      const dry = await run({ labels, dryRun: true });
      const rerun = await ynuo.task(ended).rerun({ from: 'pay', confirm: true });
      await rerun.result();
      const open = `plain-${randomUUID()}`;
      const args = [{ plan: { steps: [{ id: 'rest', wait: '1h' }] }, labels }];
      await temporal.workflow.start('agentTask', { workflowId: open, taskQueue, args });

      // Without the store, the list would read the request of every run on the tests' shared server.
      const own = { labels, taskQueue };
      await expect.poll(() => listedIds(ynuo, own), { timeout: 20_000 }).toEqual([ended, rerun.id, open].sort());
      expect((await listed(ynuo, own)).map((task) => task.labels)).toEqual([labels, labels, labels]);
      expect(await listedIds(ynuo, { taskQueue })).not.toContain(dry);
      await expect.poll(() => listedIds(ynuo, { taskQueue, dryRun: true }), { timeout: 20_000 }).toEqual([dry]);
      expect([...(await audit()), ...(await audit({ labels }))].map(({ taskId }) => taskId)).not.toContain(dry);
      expect((await audit({ task: dry }))[0]).toMatchObject({ tool: 'find', dryRun: true });
      await ynuo.task(open).abort();
    });
  });

  test('has a rejected and an expired payment, with their arguments', async () => {
    const { ynuo, audit, run } = await shopIn({ approval: true, redact: { personal: true } });
    const memo = 'x'.repeat(9_000);
    const task = await ynuo.start({ plan: payment({ cents: 5, memo }), limits: { maxIterations: 0 } });
    const { id, requestId } = await nextWait(task);
    await task.reject(id, { by: 'ann', reason: 'Ask buyer@example.com first' });
    await task.result();
    const expired = await run({ limits: { approvalTimeout: '100ms', maxIterations: 0 } });

    const entries = await audit({ tool: 'pay' });
    expect(entries).toMatchObject([
      { type: 'rejected', taskId: task.id, tool: 'pay', data: { by: 'ann', requestId, input: { cents: 5, memo } } },
      { type: 'rejected', taskId: expired, message: expect.stringContaining('in time'), data: { input: { cents: 5 } } },
    ]);
    expect(entries[0].data.reason).toMatch(/^Ask \[.+\] first$/);
    expect(await ynuo.traceCall(requestId)).toMatchObject({
      input: { memo },
      approvals: [],
      entries: [{ type: 'rejected' }],
    });
  });

  test('leads from a payment to its request, sources, approver, version, instructions and model', async () => {
    const model = await modelByRole({ plan: { code: ['bill = find({})', 'pay({cents: bill.cents})'] }, text: 'Paid.' });
    const instructions = 'Pay what is due. Copy boss@example.com.';
    const agent = { model: model.config, version: '2027.1', instructions, redact: { personal: true }, approval: true };
    const { ynuo, env } = await shopIn(agent);
    const goal = 'Pay the bill of buyer@example.com';
    const task = await ynuo.send({ session: 's', text: goal, mode: 'plan', labels: { invoice: 'INV-7' } });
    const { id, requestId } = await nextWait(task);
    await task.approve(id, { by: 'ann', reason: 'Checked' });
    await task.result();

    const trace = await ynuo.traceCall(requestId);
    expect(trace).toMatchObject({
      tool: 'pay',
      input: { cents: 700 },
      request: { taskId: task.id, goal: expect.stringContaining('Pay the bill of'), labels: { invoice: 'INV-7' } },
      origins: expect.arrayContaining([{ argument: 'cents', from: 'steps.bill.cents' }]),
      approvals: [{ by: 'ann', reason: 'Checked' }],
      decision: { role: 'planner', version: '2027.1', model: model.config.name },
    });
    expect(trace.decision.instructions).toMatch(/^Pay what is due\. Copy \[/);
    expect(typesOf(trace.entries)).toEqual(['approved', 'tool_call', 'tool_result']);
    expect(JSON.stringify(trace)).not.toContain('@example.com');
    expect(JSON.parse((await command(env, 'audit', '--call', requestId)).stdout)).toEqual(trace);
    await expect(ynuo.traceCall('nothing')).rejects.toMatchObject({ code: 'unknown_request' });
  });

  test('outlives the workflow, and goes with its labels when the task is pruned or erased', async () => {
    const { run, audit, temporal, home, databaseUrl } = await shopIn();
    const ids = [await run({ labels: { invoice: '1' } }), await run({ labels: { invoice: '2' } })];
    const workflowExecution = { workflowId: ids[0] };
    await temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
    await eventually(() =>
      temporal.workflow
        .getHandle(ids[0])
        .describe()
        .then(
          () => false,
          () => true,
        ),
    );
    expect(await audit({ task: ids[0] })).toHaveLength(4);

    const { db, tasks } = await opened(home, databaseUrl);
    await removeTree(db, (await tasks.locate(ids[0])).root, Date.now() + 1_000);
    expect(await db.selectFrom('labels').select('value').execute()).toEqual([{ value: '2' }]);
    await eraseTree(db, (await tasks.locate(ids[1])).root);
    expect([await db.selectFrom('labels').selectAll().execute(), await audit()]).toEqual([[], []]);
  });

  test('gives each entry once and in order, over many pages and gaps in the log', async () => {
    const { home, open } = await placeIn(createDatabase)();
    const store = await open();
    const positions = Array.from({ length: 1_200 }, (_, index) => index + (index < 700 ? 1 : 5_000_000));
    const entry = JSON.stringify({ message: 'Sent.', data: { tool: 'pay' } });
    const row = { root: 'r', task_id: 't', at: 1, type: 'tool_call', tool: 'pay', entry };
    const rows = positions.map((position) => ({ ...row, position, key: `${position}` }));
    await store.db.insertInto('events').values(rows).execute();
    for (const filter of [{}, { tool: 'pay' }]) {
      const entries = await all(readAudit(recordOf(store, home).read, filter));
      expect(entries.map(({ position }) => position)).toEqual(positions);
    }
  });

  test("finds a period's entries wherever they lie in the log, and an agent's as a sub-agent and in a halt", async () => {
    const { home, open } = await placeIn(createDatabase)();
    const store = await open();
    const { read } = recordOf(store, home);
    const root = { key: 'r', root: 'r', taskId: 't', path: '', namespace: 'default', agent: 'lead', startedAt: 1 };
    await store.tasks.put(root);
    await store.tasks.put({ ...root, key: 'm', taskId: 't/order', path: 'order/', agent: 'member' });
    await read('addHalt', { id: 'halt-1', agent: 'member', principal: 'ann', reason: 'A drill' });
    const row = { root: 'r', type: 'tool_call', entry: JSON.stringify({ message: 'Sent.' }) };
    const rows = [
      { position: 10, at: 250, task_id: 't' },
      { position: 20, at: 300, task_id: 't/order' },
      { position: 30, at: 200, task_id: 't' },
      { position: 5_000_000, at: 299, task_id: 't' },
      { position: 5_000_001, at: 199, task_id: 't' },
    ];
    await store.db
      .insertInto('events')
      .values(rows.map((own) => ({ ...row, ...own, key: `${own.position}` })))
      .execute();
    const positionsOf = async (filter) => (await all(readAudit(read, filter))).map(({ position }) => position);
    expect(await positionsOf({ since: new Date(200), until: new Date(300) })).toEqual([10, 30, 5_000_000]);
    expect(await positionsOf({ since: new Date(400), until: new Date(500) })).toEqual([]);
    expect(await positionsOf({ agent: 'member' })).toEqual([1, 20]);
  });

  test('lists in order by a label that every task has, by one that few have, and by session', async () => {
    const { home, open } = await placeIn(createDatabase)();
    const store = await open();
    const numbers = Array.from({ length: maxRoots + 2 }, (_, number) => number);
    const place = { namespace: 'default', agent: 'shop' };
    const tasks = numbers.map((number) => {
      const [key, session] = [`task-${number}`, `"100%" ${number}`];
      const record = JSON.stringify({ ...place, key, taskId: key, goal: '', session });
      return { ...place, key, root: key, task_id: key, started_at: number, listed_at: number, record };
    });
    const labels = [
      ...tasks.slice(0, -1).map(({ root }) => ({ root, name: 'site', value: 'north' })),
      ...[3, 7, maxRoots + 1].map((number) => ({ root: `task-${number}`, name: 'case', value: 'odd' })),
    ];
    await store.db.insertInto('tasks').values(tasks).execute();
    await store.db.insertInto('labels').values(labels).execute();
    const { read } = recordOf(store, home);
    const list = async (filter) =>
      (await read('listTasks', { ...place, limit: 2, ...filter })).map(({ taskId }) => Number(taskId.slice(5)));
    expect(await list({ labels: { site: 'north' } })).toEqual([maxRoots, maxRoots - 1]);
    expect(await list({ labels: { site: 'north', case: 'odd' } })).toEqual([7, 3]);
    expect(await list({ labels: { case: 'odd' }, after: { at: 7, key: 'task-7' } })).toEqual([3]);
    expect(await list({ session: '"100%" 12' })).toEqual([12]);
  });
}
