import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { chain, eventsOf, eventually, nextWait } from '../support/harness.js';
import { acrossOneCrash } from './one-crash.js';
import { auditOf, doomedOrder, effectsOf, order, plannedRead, requestIds } from './plans.js';

const paid = { status: 'done', output: 'receipt of ship' };
const ordered = ['run reserve', 'run pay', 'run ship'];

const cases = {
  async 'planning goes on, and a reply that was recorded is not asked for again'({ start, crash }) {
    const id = randomUUID();
    const isRepair = ({ text }) => text.includes("can't be used");
    const reply = (request, hold) => {
      if (request.schemaName !== 'plan') return 'Looked.';
      return isRepair(request) ? hold().then(() => plannedRead('read')) : plannedRead('no_such_tool');
    };
    const { task, asked, seen } = await start({ id, goal: `Look at ${id}`, reply });
    await crash();
    expect(await task.result()).toMatchObject({ status: 'done', output: 'Looked.', usage: { modelCalls: 3 } });
    const plans = asked().filter(({ schemaName }) => schemaName === 'plan');
    expect(plans.filter((request) => !isRepair(request))).toHaveLength(1);
    expect(plans.filter(isRepair).length).toBeGreaterThan(1);
    expect(seen()).toEqual(['run look']);
  },

  async 'a write in flight is sent again under its request ID, with no retries to use'({ start, crash }) {
    const { task, calls, seen } = await start({ plan: order('write'), holdAt: 'run pay' });
    await crash();
    expect(await task.result()).toMatchObject(paid);
    expect(seen()).toEqual(['run reserve', 'run pay', 'run pay', 'run ship']);
    expect([requestIds(calls('run pay')).size, requestIds(calls()).size]).toEqual([1, 3]);
  },

  async 'the audit log has every attempt that the service saw, and no other'({ start, crash }) {
    const { task, calls } = await start({ plan: order('write'), holdAt: 'run pay' });
    await crash();
    await task.result();
    const attemptOf = ({ requestId, attempt }) => ({ requestId, attempt });
    const logged = (await eventsOf(task)).filter(({ type }) => type === 'tool_call');
    expect(logged.map(({ data }) => attemptOf(data))).toEqual(calls().map(attemptOf));
    expect(await auditOf(task, 'pay')).toEqual(['write 1 sent', 'write 1 lost', 'write 2 sent', 'write 2 ok']);
  },

  async 'events() that is being followed gives what an undisturbed task logs, each entry once'({ start, crash }) {
    const calm = await start({ plan: order('write') });
    const expected = await eventsOf(calm.task);
    const { task } = await start({ plan: order('write'), holdAt: 'run pay' });
    const followed = [];
    const following = (async () => {
      for await (const event of task.events()) followed.push(event);
    })();
    await eventually(() => followed.some(({ stepId }) => stepId === 'pay'));
    await Promise.all([crash(), following]);
    expect(followed).toEqual(await eventsOf(task));
    const story = (events) => events.filter(({ type }) => !type.startsWith('tool_')).map(({ message }) => message);
    expect(story(followed)).toEqual(story(expected));
    expect(followed.at(-1).data.to).toBe('done');
  },

  async 'an at-most-once write without reconcile goes to a person, and is not sent again'({ start, crash }) {
    const { task, calls, seen } = await start({ plan: order('once'), holdAt: 'run pay' });
    await crash();
    const wait = await nextWait(task);
    expect(wait).toMatchObject({ kind: 'unknown_outcome', requestId: calls('run pay')[0].requestId });
    await task.resolve(wait.id, { outcome: 'happened', output: 'found by hand' });
    expect(await task.result()).toMatchObject(paid);
    expect(seen()).toEqual(ordered);
    expect(calls('run ship')[0].args).toEqual({ paid: 'found by hand' });
  },

  async 'an at-most-once write that reconcile finds is not sent again'({ start, crash }) {
    const { task, calls, seen } = await start({ plan: order('reconciled'), holdAt: 'run pay', lookup: 'happened' });
    await crash();
    expect(await task.result()).toMatchObject(paid);
    expect(seen()).toEqual(['run reserve', 'run pay', 'lookup pay', 'run ship']);
    expect(calls('lookup pay')[0].requestId).toBe(calls('run pay')[0].requestId);
    expect(calls('run ship')[0].args).toEqual({ paid: 'receipt of pay' });
    expect(await auditOf(task, 'pay')).toEqual(['write 1 sent', 'write 1 lost', 'write 1 happened, by reconcile']);
  },

  async 'an at-most-once write is sent again once it is absent after its deadline'({ start, crash }) {
    // Started last, so that its short timeout doesn't pass while the other cases get ready.
    const justBefore = () => start({ plan: order('reconciled_soon'), holdAt: 'run pay', lookup: 'absent' });
    const { task, calls } = await crash({ justBefore });
    expect(await task.result()).toMatchObject(paid);
    const [first, ...again] = calls('run pay');
    expect(again).toMatchObject([{ requestId: first.requestId, attempt: 2 }]);
    expect(calls('lookup pay').at(-1).at).toBeGreaterThan(first.deadline);
    expect(again[0].at).toBeGreaterThanOrEqual(calls('lookup pay').at(-1).at);
  },

  async 'between steps, a write that was recorded and not yet reported is not sent again'({ start, crash }) {
    const id = randomUUID();
    const { task, seen } = await start({
      id,
      plan: order('linger', { taskId: id, stepId: 'pay' }),
      holdAt: 'after pay',
    });
    await crash();
    expect(await task.result()).toMatchObject(paid);
    expect(seen()).toEqual(['run reserve', 'run pay', 'after pay', 'after pay', 'run ship']);
  },

  async 'between steps, a write that was not yet sent is in no doubt'({ start, crash }) {
    const id = randomUUID();
    const plan = order('hesitate', { taskId: id, stepId: 'pay' });
    const { task, seen } = await start({ id, plan, holdAt: 'before pay' });
    await crash();
    expect(await task.result()).toMatchObject(paid);
    expect(seen()).toEqual(['run reserve', 'before pay', 'before pay', 'run pay', 'run ship']);
    expect(await auditOf(task, 'pay')).toEqual(['write 1 sent', 'write 1 ok']);
  },

  async 'a rollback goes on in order, and repeats only the undo in flight, under its request ID'({ start, crash }) {
    const { task, calls, seen } = await start({ plan: doomedOrder('write'), holdAt: 'undo pay' });
    await crash();
    expect(effectsOf(await task.result())).toEqual({ reserve: 'undone', pay: 'undone', ship: 'undone' });
    expect(seen()).toEqual([...ordered, 'undo ship', 'undo pay', 'undo pay', 'undo reserve']);
    expect([requestIds(calls('undo pay')).size, requestIds(calls()).size]).toEqual([1, 6]);
  },

  async 'an at-most-once undo in flight is not sent again, and is listed as failed'({ start, crash }) {
    const { task, seen } = await start({ plan: doomedOrder('once'), holdAt: 'undo pay' });
    await crash();
    expect(effectsOf(await task.result())).toEqual({ reserve: 'undone', pay: 'undo_failed', ship: 'undone' });
    expect(seen()).toEqual([...ordered, 'undo ship', 'undo pay', 'undo reserve']);
  },

  async 'an abort while no worker is up looks the write in flight up, and undoes it'({ start, crash }) {
    const { task, seen } = await start({ plan: order('reconciled'), holdAt: 'run pay', lookup: 'happened' });
    await crash({ onceServerIsUp: () => task.abort() });
    const result = await task.result();
    expect([result.status, effectsOf(result)]).toEqual(['aborted', { reserve: 'undone', pay: 'undone' }]);
    expect(seen().filter((call) => call !== 'lookup pay')).toEqual([
      'run reserve',
      'run pay',
      'undo pay',
      'undo reserve',
    ]);
  },

  async 'the audit log has an outcome for a write that an aborted task was waiting for'({ start, crash }) {
    const { task, calls } = await start({ plan: order('stubborn'), holdAt: 'run pay' });
    await task.abort();
    await eventually(() => calls('aborted pay').length);
    await crash();
    expect(effectsOf(await task.result())).toEqual({ reserve: 'undone', pay: 'unknown' });
    expect(await auditOf(task, 'pay')).toEqual(['write 1 sent', 'write 1 lost']);
  },

  async 'a token budget counts what was spent before'({ start, crash }) {
    const id = randomUUID();
    const write = (step) => ({ id: step, instruction: `Write ${step} of ${id}.`, tools: [] });
    const plan = chain(write('one'), { id: 'look', tool: 'read' }, write('two'), write('three'));
    const reply = () => ({ text: 'Words.', usage: { input: 90, output: 10 } });
    const { task, asked } = await start({ id, plan, reply, holdAt: 'run look', limits: { maxTokens: 150 } });
    await crash();
    expect(await task.result()).toMatchObject({
      status: 'failed',
      reason: { code: 'max_tokens' },
      usage: { modelCalls: 2, inputTokens: 180, outputTokens: 20 },
    });
    expect(asked()).toHaveLength(2);
  },
};

describe('after SIGKILL of the worker', () => acrossOneCrash(['worker'], cases));
describe('after SIGKILL of the worker and the server', () => acrossOneCrash(['worker', 'server'], cases));
