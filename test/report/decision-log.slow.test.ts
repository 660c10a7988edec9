import { expect, onTestFinished, test, vi } from 'vitest';
import { planTask } from '../../src/agent/planning/plan-task.js';
import { logDecision } from '../../src/runtime/log-decision.js';
import { TaskContext } from '../../src/runtime/task-context.js';
import { background, setUp } from '../agent/support.js';
import { connect, eventsOf, historiesOf, modelByRole, nextWait, runTask } from '../support/harness.js';
import { startTemporal } from '../support/temporal-server.js';
import { restocking } from './scenario.js';

const dataOf = (events, wanted) => events.filter(({ type }) => type === wanted).map(({ data }) => data);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

test('the log is whole across continue-as-new and a restart, live or resumed', async () => {
  const server = await startTemporal({ settings: ['limit.historyCount.suggestContinueAsNew=40'] });
  onTestFinished(() => server.stop());
  const { ynuo, temporal, startWorker } = await connect({ address: server.address });
  const agent = await restocking();
  const first = await startWorker(agent);
  const task = await ynuo.start({ agent: 'shop', goal: 'Restock the shelf', mode: 'team' });
  const live = [];
  for await (const event of task.events()) if (live.push(event) && event.type === 'waiting') break;

  await first.shutdown();
  await startWorker(agent);
  const resumed = eventsOf(task, { after: live.at(-1).position });
  await task.approve((await nextWait(task)).id);
  const { usage } = await task.result();
  const events = await eventsOf(task);
  expect([...live, ...(await resumed)]).toEqual(events);
  expect((await historiesOf(temporal, task.id)).length).toBeGreaterThan(2);

  const made = events.filter(({ type }) => type === 'decision');
  expect(made.map(({ stepId = '', data }) => `${stepId} ${data.role} ${data.action}`.trim())).toEqual([
    'planner team',
    'answer executor call',
    'answer executor answer',
    'ask observer pass',
    'order reflector replan',
    'replanner replan',
    'finalizer write_answer',
    'observer pass',
  ]);
  const decisions = dataOf(events, 'decision');
  for (const { thought, input, observation, latencyMs, cost } of decisions)
    expect([thought, input, observation, latencyMs, cost].map((field) => typeof field)).toEqual([
      ...['string', 'object', 'string', 'number', 'number'],
    ]);
  expect(decisions[4]).toMatchObject({ observation: expect.stringContaining('Closed'), confidence: 0.8 });
  for (const field of ['modelCalls', 'inputTokens', 'outputTokens', 'cost'])
    expect(sum(decisions, field)).toBeCloseTo(usage[field], 9);

  const revision = dataOf(events, 'graph').at(-1);
  expect(revision).toMatchObject({ origin: 'model', cause: 'failure' });
  expect(revision.steps).toMatchObject([
    { id: 'stock', kind: 'tool', kept: 'completed' },
    { id: 'ask', kind: 'agent', label: 'agent buyer', needs: ['stock'] },
    { id: 'order', kept: 'failed' },
    { id: 'pay', needs: ['ask'] },
  ]);
});

test('a reply that was paid for just before a crash is logged by the next attempt, with its repair', async () => {
  const { task, requests, decisions } = await setUp(
    [{ code: ['find_ordr({id: 7})'] }, { code: ['find_order({id: 7})'] }],
    { record: { mode: 'plan' } },
  );
  const input = { position: 'plan', background, mayAsk: true };
  const log = task.log.bind(task);
  vi.spyOn(task, 'log').mockImplementation((entry) =>
    requests.length === 2 ? Promise.reject(new Error('gone')) : log(entry),
  );
  await expect(planTask(task, input)).rejects.toThrow('gone');

  for (const _attempt of [2, 3]) await planTask(new TaskContext(task.runtime, task.record, task.agent), input);
  const usage = await task.store.decisions.usage(task.record.root, '');
  expect([requests.length, usage.modelCalls]).toEqual([2, 2]);
  expect(await decisions()).toMatchObject([usage]);
  expect(dataOf(await task.store.events.read(task.record.root), 'model')).toHaveLength(2);
});

test('model calls that lead to nothing are a decision too', async () => {
  const model = await modelByRole({ plan: { steps: 'none' } });
  const { task, result } = await runTask({ model: model.config }, { goal: 'Restock', mode: 'plan' });
  expect(dataOf(await eventsOf(task), 'decision')).toMatchObject([
    { role: 'planner', action: 'fail', ...result.usage },
  ]);
});

test('a large input is abridged, and stored whole but masked', async () => {
  const { task, decisions } = await setUp([]);
  const answer = `${'word '.repeat(2_000)}sk-${'a1B2'.repeat(12)}`;
  const decided = { role: 'finalizer', by: 'model', action: 'write_answer', observation: '', input: { answer } };
  await logDecision(task, { position: 'p' }, decided);
  const [{ input, inputRef }] = await decisions();
  expect(input.answer).toHaveLength(200);
  expect((await task.store.artifacts.get(inputRef)).answer).toMatch(/^(word ){2000}(?!.*a1B2)./);
});
