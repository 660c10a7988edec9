import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { ynuo as command, opened } from '../platform/store/support.js';
import { chain, connect, eventually, nextWait } from '../support/harness.js';
import { hasPostgres, usePostgres } from '../support/postgres.js';
import { startTemporal } from '../support/temporal-server.js';
import { spy } from '../support/tools.js';

const postgres = usePostgres();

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
