import fc from 'fast-check';
import { expect, test } from 'vitest';
import { begunTask, needsApproval, ok, signal, update } from './support.js';

const step = (id, ...requires) => ({ id, tool: id, requires });
const recorded = ({ orders }) => orders.map(({ type, id, name, due }) => [type, id, name, due]);

test('two results lead to the same commands, apart or together', () => {
  const play = (deliver) => {
    const task = begunTask([step('a'), step('b'), step('c', 'b'), step('d', 'a')]);
    deliver(task, [task.result('a', ok('A')), task.result('b', ok('B'))]);
    return task;
  };
  const apart = play((task, results) => results.map((result) => task.take(result)));
  const together = play((task, results) => task.take(...results));
  expect(together.orders).toEqual(apart.orders);
  expect(together.calls()).toEqual(['a', 'b', 'd', 'c']);
  expect(together.find('c').input.scope.values).toEqual({ 'steps.b': { inline: 'B' } });
});

test("an activity's ID names its step and tool, so that a replay notices another in its place", () => {
  const task = begunTask([step('a'), { id: 'each', tool: 'pay', forEach: [1, 2] }]);
  task.finish('openStep', { skip: false, items: 2 });
  const ids = task.orders.filter(({ name }) => name === 'callTool').map(({ id }) => id.replace(/-\d+$/, ''));
  expect(ids).toEqual(['call a#a', 'call each[0]#pay', 'call each[1]#pay']);
});

test('events that a query brings in early, in any groups, lead to what a replay of their workflow task does', () => {
  const steps = [step('a'), step('b'), step('pay'), step('c', 'a'), step('d', 'b'), { id: 'nap', wait: 5 }];
  const prepared = () => {
    const task = begunTask(steps, { tools: { pay: { write: true }, c: { write: true } }, deadline: 9_000 });
    task.finish('pay', needsApproval('r1'));
    task.finish('prepareWait', { milliseconds: 5 });
    task.now = 1_000;
    const events = [
      task.result('a', ok()),
      task.result('b', { kind: 'failed', reason: { code: 'tool_failed', message: 'No.' }, wrong: true }),
      task.result('onWaiting', false),
      { type: 'timer', due: 5 },
      { type: 'cancel' },
      signal('approve', { id: 'approval-r1' }),
      signal('pause'),
      signal('resume'),
      signal('event', { name: 'paid' }),
      signal('replan', { plan: { steps: [] } }),
    ];
    return { task, events };
  };
  const histories = fc.shuffledSubarray([...prepared().events.keys()], { minLength: 2 });
  const property = fc.property(histories, fc.array(fc.boolean()), (picked, cuts) => {
    const [live, replay] = [prepared(), prepared()];
    const signalsFirst = (group) => group.toSorted((a, b) => Number(b.type === 'signal') - Number(a.type === 'signal'));
    const groups = [[]];
    for (const [place, index] of picked.entries())
      groups[cuts[place] ? groups.push([]) - 1 : groups.length - 1].push(live.events[index]);
    for (const group of groups) live.task.group(...signalsFirst(group));
    live.task.tick();
    replay.task.take(...signalsFirst(picked.map((index) => replay.events[index])));
    expect(recorded(live.task)).toEqual(recorded(replay.task));
    expect(live.task.mailbox.state).toEqual(replay.task.mailbox.state);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a command gets the clock's time, and a query shows its effect before that", () => {
  const task = begunTask([{ id: 'ask', wait: { question: 'Go on?' } }]);
  task.finish('prepareWait', { question: 'Go on?' });
  const before = JSON.stringify(task.mailbox.state);
  task.group(signal('pause'));
  expect(task.mailbox.preview(7, true).lifecycle).toBe('paused');
  expect(JSON.stringify(task.mailbox.state)).toBe(before);
  task.now = 60_000;
  task.tick();
  expect(task.status().record.at(-1)).toMatchObject({
    at: new Date(60_000).toISOString(),
    message: expect.stringMatching(/^paused/),
  });
});

test('a task continues as new only once it has taken each command that has arrived', () => {
  const task = begunTask([step('a'), step('b', 'a')]);
  task.history = 'long';
  task.take();
  task.group(task.result('a', ok()));
  task.take(signal('replan', { reason: 'More.' }));
  task.finish('recordEvents');
  const [, { state }] = task.orders.find(({ type }) => type === 'continue').args;
  expect([task.calls(), state.replans, state.flights]).toMatchObject([['a'], [{ reason: 'More.' }], {}]);
});

test('an update that comes with the last result is told that the task has ended', () => {
  const task = begunTask([]);
  task.finish('writeAnswer', { inline: 1 });
  task.take(update('pause'), task.result('closeTask', { status: 'done', steps: [], effects: [], hasEndHook: false }));
  expect(task.orders.slice(-2)).toMatchObject([{ type: 'reply', refusal: { code: 'task_ended' } }, { type: 'end' }]);
});
