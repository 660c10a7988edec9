import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { removeTree, treesIdleSince } from '../../src/platform/store/pruning.js';
import { ynuo as command, onBothDatabases, opened } from '../platform/store/support.js';
import { chain, connect, eventually, nextWait } from '../support/harness.js';
import { hasPostgres, usePostgres } from '../support/postgres.js';
import { startTemporal } from '../support/temporal-server.js';
import { spy } from '../support/tools.js';

const postgres = usePostgres();
const tables = ['artifacts', 'calls', 'decisions', 'events', 'secrets', 'tasks'];

onBothDatabases(postgres, (place) => {
  test('a task goes whole with its sub-agents, unless it has logged something since', async () => {
    const { db, tasks, events, artifacts, ledger, decisions } = await (await place()).open();
    for (const root of ['old', 'woken', 'young']) {
      const task = { root, path: '', taskId: root, namespace: 'default', startedAt: root === 'young' ? 200 : 1 };
      await tasks.put({ ...task, key: root });
      await tasks.put({ ...task, key: `${root}/sub`, taskId: `${root}/sub` });
      await artifacts.put(root, 'value');
      await decisions.put({ key: root, root, path: '', role: 'planner', reply: '', inputTokens: 1, outputTokens: 1 });
      const call = { requestId: root, path: '', fingerprint: '', effect: 'read', state: 'done', version: 0 };
      await ledger.save(task, call, { at: 2, type: 'tool_call', message: '' });
      await db.insertInto('secrets').values({ root, placeholder: '', digest: '', value: '' }).execute();
      await db.insertInto('turns').values({ task: root, owner: '', session: '', at: 1, summary: '' }).execute();
    }
    const quiet = [];
    for await (const family of treesIdleSince(db, 100)) quiet.push([family.root, family.members.length]);
    expect(quiet).toEqual([
      ['old', 2],
      ['woken', 2],
    ]);

    await events.append({ root: 'woken', path: '', taskId: 'woken' }, [
      { key: 'k', at: 150, type: 'state', message: '' },
    ]);
    expect([await removeTree(db, 'old', 100), await removeTree(db, 'woken', 100)]).toEqual([true, false]);
    for (const [table, column] of [...tables.map((name) => [name, 'root']), ['turns', 'task']]) {
      const rows = await db.selectFrom(table).select(`${column} as root`).distinct().orderBy('root').execute();
      expect(rows, table).toEqual([{ root: 'woken' }, { root: 'young' }]);
    }
  });
});

test('ynuo prune removes ended and terminated tasks, and nothing that an open task needs', async () => {
  const databaseUrl = hasPostgres ? await postgres.createDatabase() : undefined;
  // A server of its own, where no other test has open tasks with a data converter.
  const server = await startTemporal();
  onTestFinished(server.stop);
  const { ynuo, temporal, home, address, taskQueue, startWorker } = await connect(server);
  const echo = { id: 'echo', tool: 'echo', args: { text: 'x'.repeat(3_000) } };
  const waiting = chain(echo, { id: 'ask', wait: { question: 'Go on?' } });
  const clerk = defineAgent({ name: 'clerk', tools: [spy('echo')], templates: { waiting } });
  const boss = defineAgent({ name: 'boss', tools: [spy('echo')], team: [clerk] });
  const worker = await startWorker(boss, { databaseUrl });
  const start = (name, plan) => ynuo.start({ agent: 'boss', id: name, plan });
  const order = chain({ id: 'order', agent: 'clerk', template: 'waiting', instruction: 'Wait.' });

  const [done, source, terminated, open, orphaning] = await Promise.all([
    start('done', chain(echo)),
    start('source', chain(echo, { id: 'again', tool: 'echo', args: '{{steps.echo}}' })),
    start('terminated', waiting),
    start('open', order),
    start('orphaning', order),
  ]);
  await Promise.all([done.result(), source.result(), ...[terminated, open, orphaning].map((task) => nextWait(task))]);
  // With a worker up, the sub-agent of a terminated controller would notice and end within seconds.
  await worker.shutdown();
  for (const { id } of [terminated, orphaning]) await temporal.workflow.getHandle(id).terminate();
  // On a queue with no worker, so that only Temporal knows of it.
  const args = [{ agent: 'boss', rerun: { of: 'source', from: 'again' } }];
  await temporal.workflow.start('agentTask', { workflowId: 'rerun', taskQueue: `${taskQueue}-later`, args });
  const rerun = ynuo.task('rerun');
  await eventually(async () => {
    for await (const { id } of ynuo.list({ open: true })) if (id === 'rerun') return true;
  });

  const { tasks } = await opened(home, databaseUrl);
  const { record } = await tasks.find('done');
  for (const [key, rest] of Object.entries({ foreign: { namespace: 'other' }, unknown: {}, expired: {} })) {
    await tasks.put({ ...record, key, root: key, taskId: key, ...rest });
  }
  await tasks.close('expired', { steps: [] });

  const env = { YNUO_HOME: home, YNUO_DATABASE_URL: databaseUrl, TEMPORAL_ADDRESS: address };
  const prune = async (...words) => {
    const { removed, kept } = JSON.parse((await command(env, 'prune', '--json', ...words)).stdout);
    return { removed: removed.sort(), kept };
  };
  const [recent, dry, unitless] = await Promise.all([
    prune(),
    prune('--older-than', '0s', '--dry-run', '--include-unknown'),
    command(env, 'prune', '--older-than', '30'),
  ]);
  expect(recent.removed).toEqual([]);
  expect(dry.removed).toEqual(['done', 'expired', 'terminated', 'unknown']);
  expect(unitless).toMatchObject({ status: 2, stderr: expect.stringContaining('such as 30d') });
  expect(await prune('--older-than', '0s')).toEqual({
    removed: ['done', 'expired', 'terminated'],
    kept: { open: 2, rerun: 1, otherNamespace: 1, unknown: 1 },
  });
  expect(await tasks.find('done')).toBeUndefined();

  await startWorker(defineAgent({ name: 'boss', tools: [spy('echo')] }), {
    databaseUrl,
    taskQueue: `${taskQueue}-later`,
  });
  await startWorker(boss, { databaseUrl });
  await open.answer((await nextWait(open)).id, 'Yes');
  expect(await rerun.result()).toMatchObject({ status: 'done', output: echo.args });
  expect((await open.result()).status).toBe('done');
});
