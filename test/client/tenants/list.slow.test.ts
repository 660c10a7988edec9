import { expect, onTestFinished, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { prepareNamespace } from '../../../src/server/connection.js';
import { ynuo as command } from '../../platform/store/support.js';
import { chain, eventually, historiesOf, nextWait, serve } from '../../support/harness.js';
import { startTemporal } from '../../support/temporal-server.js';
import { spy } from '../../support/tools.js';
import { listed, listedIds } from './support.js';

const echo = chain({ id: 'echo', tool: 'echo' });
const awkward = [
  "o'brien",
  "x' OR YnuoAgent != '",
  'a\\b"c',
  'Ann',
  '安',
  `${'n'.repeat(2_500)}1`,
  `${'n'.repeat(2_500)}2`,
];

test('list filters and pages, before and after the search attributes are registered', async () => {
  const settings = ['limit.historyCount.suggestContinueAsNew=50', 'system.namespaceCacheRefreshInterval="100ms"'];
  const server = await startTemporal({ settings });
  onTestFinished(server.stop);
  const { address } = server;
  const agents = ['desk', 'shop'].map((name) => defineAgent({ name, tools: [spy('echo')] }));
  const { ynuo, temporal, taskQueue, worker, startWorker, home } = await serve(agents, { address });
  const run = async (id, principal, rest = {}) =>
    (await ynuo.start({ id, agent: 'desk', plan: echo, principal: principal && { id: principal }, ...rest })).result();

  await run('early', 'ann', { session: 's1' });
  // As 0.1.0 and clients in other languages start a task: with nothing about its owner in the memo.
  const long = chain({ id: 'echo', tool: 'echo', forEach: Array.from({ length: 12 }, (_, n) => n) });
  const args = [{ agent: 'desk', plan: long, principal: { id: 'ann' }, session: 's1' }];
  await temporal.workflow.execute('agentTask', { workflowId: 'bare', taskQueue, args });
  expect((await historiesOf(temporal, 'bare')).length).toBeGreaterThan(1);
  await temporal.workflow.start('agentTask', { workflowId: 'unserved', taskQueue: 'nobody', args });
  await (await ynuo.task('early').rerun({ from: 'echo', id: 'rerun' })).result();
  const before = ['bare', 'early', 'rerun', 'unserved'];
  await expect.poll(() => listedIds(ynuo, { principal: 'ann', session: 's1' })).toEqual(before);

  await worker.shutdown();
  await prepareNamespace({ address }, 'default');
  await eventually(() => temporal.workflow.count("YnuoAgent = 'a'").catch(() => false));
  await startWorker(agents);
  await Promise.all([
    run('late', 'ann', { agent: 'shop', session: 's2' }),
    run('nobody', undefined, { session: 's1' }),
    ...awkward.map((principal, index) => run(`awkward-${index}`, principal)),
  ]);
  const asking = chain({ id: 'ask', wait: { question: 'Go?' } });
  await nextWait(await ynuo.start({ id: 'open', agent: 'desk', plan: asking, principal: { id: 'ann' } }));
  await eventually(async () => (await temporal.workflow.count("YnuoState = 'waiting_input'")).count);
  await expect.poll(() => listedIds(ynuo, { open: true })).toEqual(['open', 'unserved']);

  expect(await listedIds(ynuo, { principal: 'ann' })).toEqual([...before, 'late', 'open'].sort());
  expect(await listedIds(ynuo, { principal: 'ann', agent: agents[1] })).toEqual(['late']);
  expect(await listedIds(ynuo, { session: 's1', taskQueue })).toEqual(['bare', 'early', 'nobody', 'rerun']);
  for (const [index, principal] of awkward.entries())
    expect(await listed(ynuo, { principal })).toMatchObject([{ id: `awkward-${index}`, principal }]);

  const all = await listed(ynuo);
  const paged = await listed(ynuo, { limit: 1 });
  await run('newcomer', 'cy');
  for (let page = paged; page.length > 0; paged.push(...page))
    page = await listed(ynuo, { limit: 3, after: paged.at(-1).cursor });
  expect(paged.map(({ id }) => id).filter((id) => id !== 'newcomer')).toEqual(all.map(({ id }) => id));
  await expect(listed(ynuo, { after: "x' OR 1=1" })).rejects.toMatchObject({ code: 'invalid_options' });

  const anns = await listed(ynuo, { principal: 'ann' });
  const words = ['list', '--principal', 'ann', '--count', '2', '--after', anns[1].cursor];
  const { stdout, stderr } = await command({ TEMPORAL_ADDRESS: address, YNUO_HOME: home }, ...words);
  expect(stdout.match(/^\S+/gm)).toEqual(['ID', anns[2].id, anns[3].id]);
  expect(stderr).toContain(`--after ${anns[3].cursor}`);
});
