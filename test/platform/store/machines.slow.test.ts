import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { defineAgent } from 'ynuo';
import { createTestEnvironment } from 'ynuo/testing';
import { createActivities } from 'ynuo/worker';
import { activityType } from '../../../src/core/contracts/activities.js';
import { chain, connect, eventually, modelByRole, nextWait, runTask, temporalAddress } from '../../support/harness.js';
import { hasPostgres, query, usePostgres } from '../../support/postgres.js';
import { spy, writeSpy } from '../../support/tools.js';
import { spawnWorker } from '../../support/worker-process.js';
import { ynuo as command, emptyHome, opened, relayTo } from './support.js';

const postgres = usePostgres();

describe.skipIf(!hasPostgres)('workers on Postgres', () => {
  test('two machines carry one task through a crash of Postgres during a write, and the loss of one of them', async () => {
    const { ynuo, temporal, address, taskQueue, home: folder } = await connect();
    const env = { YNUO_DATABASE_URL: await postgres.createDatabase(), CLERK_FOLDER: folder };
    const homes = [emptyHome(), emptyHome()];
    const config = resolve('test/platform/store/clerk.mjs');
    const workers = await Promise.all(
      homes.map((YNUO_HOME) => spawnWorker({ config, address, taskQueue, env: { ...env, YNUO_HOME } })),
    );
    const read = (name) => existsSync(join(folder, name)) && readFileSync(join(folder, name), 'utf8');
    const text = `Write to kim@example.com. ${'x'.repeat(5_000)}`;
    const plan = chain(
      { id: 'first', tool: 'write', args: { text: '{{inputs.text}}', until: 'crashed' } },
      { id: 'ask', wait: { question: 'Go on?' } },
      { id: 'second', tool: 'write', args: { text: '{{steps.first}}' } },
    );
    const task = await ynuo.start({ agent: 'clerk', plan, inputs: { text } });

    const pid = Number(await eventually(() => read('first')));
    await postgres.crash();
    writeFileSync(join(folder, 'crashed'), '');
    await eventually(() => read('first.ended'));
    // A task that starts now shows that the outage has been felt.
    const late = await ynuo.start({ agent: 'clerk', plan: chain({ id: 'late', tool: 'write', args: { text: 'x' } }) });
    const failure = await eventually(
      async () => (await temporal.workflow.getHandle(late.id).describe()).raw.pendingActivities[0]?.lastFailure,
    );
    expect(failure.message).toContain('Cannot use Postgres at 127.0.0.1');
    expect(JSON.stringify(failure)).not.toContain('sesame');
    await postgres.start();
    expect(await late.result()).toMatchObject({ status: 'done', output: 'x' });

    const question = await nextWait(task);
    expect(question.kind).toBe('question');
    await workers.find((worker) => worker.pid === pid).kill();
    await task.answer(question.id, 'Yes');
    expect((await task.result()).status).toBe('done');
    expect([read('first'), read('second')]).toEqual([`${pid}\n`, `${workers.find((w) => w.pid !== pid).pid}\n`]);
    expect(read('second.ended')).toBe(text);
    expect(homes.flatMap((home) => readdirSync(home))).toEqual([]);
    expect(workers.map((worker) => worker.log()).join()).not.toContain('sesame');

    const audit = (await command(env, 'audit', task.id)).stdout.trim().split('\n').map(JSON.parse);
    expect(audit.flatMap(({ tool, message }) => (tool ? [message] : []))).toEqual(
      [1, 2].flatMap(() => ['write, attempt 1', 'write, attempt 1: ok']),
    );
  });

  test('a commit whose answer is lost repeats no write or model call, and asks no person', async () => {
    const url = await postgres.createDatabase();
    // The migration names these types too.
    await opened(emptyHome(), url);
    const relay = await relayTo(url);
    relay.loseCommitsOf.push('tool_call', 'tool_result');
    const pay = writeSpy('pay', { delivery: 'at-most-once', retries: 0 });
    const model = await modelByRole({
      async text() {
        await postgres.crash();
        setTimeout(postgres.start, 500);
        return 'Paid.';
      },
    });
    const plan = chain({ id: 'pay', tool: 'pay' }, { id: 'say', instruction: 'Say so.', tools: [] });
    const { result } = await runTask(
      { tools: [pay], model: model.config },
      { plan, interactive: false },
      { databaseUrl: relay.url },
    );
    expect(result).toMatchObject({ status: 'done', output: 'Paid.', usage: { modelCalls: 1 } });
    expect(relay.loseCommitsOf).toEqual([]);
    expect(pay.calls.map(({ attempt }) => attempt)).toEqual([1]);
    expect(model.requests).toHaveLength(1);
    const rows = await query(url, "select entry from ynuo_store.events where type like 'tool_%' order by position");
    expect(rows.map(({ entry }) => JSON.parse(entry).data.outcome)).toEqual([undefined, 'not sent', undefined, 'ok']);
  });

  test("activities in a user's own worker wait for a store that is not there yet", async () => {
    const activities = createActivities({ agents: [defineAgent({ name: 'a' })], databaseUrl: postgres.urlOf('later') });
    onTestFinished(activities.close);
    const run = () => new MockActivityEnvironment().run(activities[activityType('readAftermath')], { taskId: 'none' });
    await expect(run()).rejects.toMatchObject({ nonRetryable: false, message: expect.stringContaining('"later"') });
    await query(postgres.urlOf('postgres'), 'create database later');
    expect(await run()).toBeNull();
  });

  test('a test environment and a look at the store leave the database of YNUO_DATABASE_URL empty', async () => {
    const YNUO_DATABASE_URL = await postgres.createDatabase();
    vi.stubEnv('YNUO_DATABASE_URL', YNUO_DATABASE_URL);
    onTestFinished(() => void vi.unstubAllEnvs());
    const agents = [defineAgent({ name: 'a', tools: [spy('echo')] })];
    const { client, close } = await createTestEnvironment({ agents, address: temporalAddress() });
    onTestFinished(close);
    expect((await (await client.start({ plan: chain({ id: 'one', tool: 'echo' }) })).result()).status).toBe('done');
    expect(await command({}, 'audit')).toMatchObject({ status: 2, stderr: expect.stringContaining('has no store') });
    expect(await query(YNUO_DATABASE_URL, "select 1 from pg_namespace where nspname = 'ynuo_store'")).toEqual([]);
  });
});
