import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { projectForTest } from '../cli/project.js';
import { eventually, serve } from '../support/harness.js';
import { hasPgBouncer, usePostgres } from '../support/postgres.js';
import { testConsoleStore } from './console-store.suite.js';

const postgres = usePostgres({ pooled: true });

describe('through a worker', () => testConsoleStore((agent) => serve(agent, { readsStore: false })));

describe.skipIf(!hasPgBouncer)('through a worker with Postgres', () =>
  testConsoleStore(async (agent) => serve(agent, { databaseUrl: await postgres.createDatabase() })),
);

test('the console of ynuo dev answers only with the token of its link, and its user approves their own plan', async () => {
  const dev = projectForTest().start('dev', '--console-port', '0', '--task-queue', `dev-${randomUUID()}`);
  const [, origin, token] = await dev.says(/Console: (\S+?\/)(\w{32})\//);
  const call = ({ token: path = '', ...query }, body = undefined) => {
    const headers = { 'x-ynuo-console': '1', 'content-type': 'application/json' };
    const init = body && { method: 'POST', body: JSON.stringify(body) };
    return fetch(`${origin}${path}?${new URLSearchParams(query)}`, { headers, ...init });
  };
  const plan = { steps: [{ id: 'nap', wait: '1ms' }] };
  const page = await (await call({ token })).text();
  const [, agent] = page.match(/"agents":\[\{"name":"([^"]+)"/);
  const start = { id: randomUUID().replaceAll('-', ''), agent, plan, approvePlan: true };
  for (const wrong of [{}, { token: '0'.repeat(32) }])
    expect([(await call(wrong)).status, (await call({ ...wrong, ynuo: 'start' }, start)).status]).toEqual([401, 401]);

  const { task } = await (await call({ token, ynuo: 'start' }, start)).json();
  const input = JSON.stringify({ count: 1, mine: true, search: task });
  const { wait } = await eventually(async () => (await (await call({ token, ynuo: 'inbox', input })).json()).items[0]);
  expect((await call({ token, ynuo: 'approve' }, { task, id: wait.id })).status).toBe(200);
  dev.child.kill('SIGINT');
  expect((await dev.ended).code).toBe(0);
});
