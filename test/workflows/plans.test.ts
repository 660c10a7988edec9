import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { defineTool, ToolError } from 'ynuo';
import { z } from 'zod';
import { eventsOf, eventually, historiesOf, runTask, statuses } from '../support/harness.js';
import { gate, spy } from '../support/tools.js';

const run = (tools, plan, request = {}) => runTask({ tools }, { plan, ...request });

describe('running a plan', () => {
  test('references keep their type alone, are interpolated in text, and are never expanded twice', async () => {
    const steps = [
      { id: 'first', tool: 'echo', args: { n: '{{inputs.n}}', text: '{{inputs.text}}' } },
      { id: 'second', tool: 'echo', args: { deep: [{ n: '{{steps.first.n}}' }], said: 'got {{steps.first.text}}' } },
    ];
    const { result } = await run([spy('echo')], { steps }, { inputs: { n: 2, text: '{{inputs.n}}' } });
    expect(result).toMatchObject({
      status: 'done',
      output: { deep: [{ n: 2 }], said: 'got {{inputs.n}}' },
      effects: [],
    });
    expect(result.usage).toEqual({ modelCalls: 0, inputTokens: 0, outputTokens: 0 });
  });

  test("an acceptance rule's references are resolved", async () => {
    const step = { tool: 'echo', forEach: [7, 8], args: { n: 7 }, acceptance: { contains: '{{item}}' } };
    const plan = { steps: [{ id: 'each', ...step, onError: 'continue' }] };
    const { result } = await run([spy('echo')], plan);
    expect(result.output, result.reason?.message).toEqual([{ n: 7 }, null]);
  });

  test('a tool step is one activity', async () => {
    const steps = Array.from({ length: 8 }, (_, n) => ({
      id: `s${n}`,
      tool: 'echo',
      requires: n ? [`s${n - 1}`] : [],
    }));
    const { temporal, task } = await run([spy('echo')], { steps });
    const [{ events }] = await historiesOf(temporal, task.id);
    const activities = events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);
    expect(activities).toEqual([...steps.map(() => 'callTool'), 'closeTask'].map((name) => `ynuo.${name}`));
  });

  test('a step starts as soon as what it needs is done, not when its whole layer is', async () => {
    const slowGate = gate();
    const slow = spy('slow', { run: () => slowGate.opened, timeout: '1m' });
    const opener = spy('opener', { run: () => slowGate.open() });
    const steps = [
      { id: 'slow', tool: 'slow' },
      { id: 'quick', tool: 'echo' },
      { id: 'after_quick', tool: 'opener', requires: ['quick'] },
    ];
    expect((await run([slow, opener, spy('echo')], { steps })).result.status).toBe('done');
  });

  test('calls fill maxParallelTools and never pass it, and forEach keeps its order', async () => {
    let running = 0;
    let most = 0;
    const work = spy('work', {
      timeout: '1m',
      async run({ n }) {
        most = Math.max(most, ++running);
        await eventually(() => most >= 4);
        await sleep((12 - n) * 5);
        running -= 1;
        return n * n;
      },
    });
    const items = Array.from({ length: 12 }, (_, n) => n);
    const steps = [
      { id: 'other', tool: 'work', args: { n: 0 } },
      { id: 'all', tool: 'work', forEach: items, args: { n: '{{item}}' } },
    ];
    const { result } = await run([work], { steps }, { limits: { maxParallelTools: 4 } });
    expect(result.output).toEqual(items.map((n) => n * n));
    expect(most).toBe(4);
  });

  test('among ready steps, priority goes first', async () => {
    const echo = spy('echo');
    const steps = [5, 1, 3].map((priority) => ({ id: `p${priority}`, tool: 'echo', priority }));
    await run([echo], { steps }, { limits: { maxParallelTools: 1 } });
    expect(echo.calls.map(({ stepId }) => stepId)).toEqual(['p1', 'p3', 'p5']);
  });

  test('a false `when` skips a step or an item, which yields null', async () => {
    const steps = [
      { id: 'count', tool: 'echo', args: { n: 3 } },
      { id: 'big', tool: 'echo', when: '{{steps.count.n}} > 5' },
      {
        id: 'some',
        tool: 'echo',
        forEach: [1, 4, 2, 9],
        when: '{{item}} > {{steps.count.n}}',
        args: { n: '{{item}}' },
      },
      { id: 'never', tool: 'echo', forEach: [1, 2], when: '{{item}} > 5' },
      { id: 'none', tool: 'echo', forEach: '{{inputs.nothing}}' },
    ];
    const output = ['{{steps.big}}', '{{steps.some}}', '{{steps.never}}', '{{steps.none}}'];
    const { result } = await run([spy('echo')], { steps, output }, { inputs: { nothing: [] } });
    expect(result.output).toEqual([null, [null, { n: 4 }, null, { n: 9 }], [null, null], []]);
    expect(statuses(result)).toEqual({
      count: 'completed',
      big: 'skipped',
      some: 'completed',
      never: 'completed',
      none: 'completed',
    });
  });

  test('with onError continue, a failed step or item yields null and its error is reported', async () => {
    const picky = spy('picky', {
      run({ n }) {
        if (n === 2) throw new ToolError('two is refused', { retryable: false });
        return n;
      },
    });
    const steps = [
      { id: 'one', tool: 'picky', args: { n: 2 }, onError: 'continue' },
      { id: 'each', tool: 'picky', forEach: [1, 2, 3], args: { n: '{{item}}' }, onError: 'continue' },
    ];
    const { result } = await run([picky], { steps, output: ['{{steps.one}}', '{{steps.each}}'] });
    expect(result).toMatchObject({ status: 'done', output: [null, [1, null, 3]] });
    expect(result.steps).toMatchObject([
      { status: 'failed', error: { message: expect.stringContaining('two is refused') } },
      { status: 'completed', error: { message: expect.stringMatching(/Item 1: .*two is refused/) } },
    ]);
  });

  test('a timed wait is a durable timer that holds up only the steps that need it', async () => {
    const clock = spy('clock', { run: () => Date.now() });
    const steps = [
      { id: 'before', tool: 'clock' },
      { id: 'rest', wait: '600ms', requires: ['before'] },
      { id: 'after', tool: 'clock', requires: ['rest'] },
    ];
    const { result, temporal, task } = await run([clock], { steps, output: ['{{steps.before}}', '{{steps.after}}'] });
    expect(result.output[1] - result.output[0]).toBeGreaterThanOrEqual(550);
    expect((await historiesOf(temporal, task.id))[0].events.some((event) => event.timerFiredEventAttributes)).toBe(
      true,
    );
  });

  test('steps may have the names of built-in properties', async () => {
    const steps = [
      { id: 'constructor', tool: 'echo', args: { n: 1 } },
      { id: '__proto__', tool: 'echo', args: { n: '{{steps.constructor.n}}' } },
    ];
    expect((await run([spy('echo')], { steps })).result.output).toEqual({ n: 1 });
  });

  test('a tool that changes its arguments changes nothing for other calls', async () => {
    const spoiler = spy('spoiler', { run: ({ list }) => list.push('x') });
    const steps = [0, 1].map((n) => ({ id: `s${n}`, tool: 'spoiler', args: { list: '{{inputs.list}}' } }));
    const { result } = await run(
      [spoiler],
      { steps, output: ['{{steps.s0}}', '{{steps.s1}}'] },
      { inputs: { list: [1] } },
    );
    expect(result.output).toEqual([2, 2]);
  });

  test("a tool's second argument says who is calling, for what and until when", async () => {
    const echo = spy('echo');
    const request = { principal: { id: 'ana', permissions: [] }, context: { tenant: 't1' } };
    const { task } = await run([echo], { steps: [{ id: 'only', tool: 'echo' }] }, request);
    expect(echo.calls[0]).toMatchObject({
      ...request,
      attempt: 1,
      taskId: task.id,
      stepId: 'only',
      requestId: expect.stringMatching(/^[0-9a-f]{32}$/),
    });
    expect(echo.calls[0].signal).toBeInstanceOf(AbortSignal);
    expect(echo.calls[0].deadline).toBeGreaterThan(Date.parse('2020-01-01'));
  });

  test('each lifecycle move is logged with its cause, and the log can be resumed', async () => {
    const { task } = await run([spy('echo')], { steps: [{ id: 'only', tool: 'echo' }] });
    const events = await eventsOf(task);
    const moves = events.filter(({ type }) => type === 'state');
    expect(moves.map(({ data }) => data.to)).toEqual(['planning', 'executing', 'finalizing', 'done']);
    expect(moves[1].message).toBe('executing: The plan passed its checks.');
    expect(await eventsOf(task, { after: events[2].position })).toEqual(events.slice(3));
  });
});

function circle() {
  const value = { n: 1 };
  return Object.assign(value, { self: value });
}

describe('checks around a call', () => {
  const typed = (options) =>
    defineTool({
      name: 'typed',
      description: 'Typed.',
      effect: 'read',
      input: z.object({ n: z.number() }),
      run: ({ n }) => ({ n }),
      ...options,
    });

  test('a bad plan gives all its problems, and nothing runs', async () => {
    const echo = spy('echo');
    const steps = [
      { id: 'fine', tool: 'echo' },
      { id: 'typo', tool: 'ecko' },
      { id: 'lost', tool: 'echo', args: { a: '{{steps.nowhere}}' } },
    ];
    const { result } = await run([echo], { steps });
    expect(result).toMatchObject({
      status: 'failed',
      reason: { code: 'invalid_plan', message: expect.stringMatching(/"typo".*"echo".*"lost"/s) },
    });
    expect(echo.calls).toEqual([]);
  });

  test('arguments that turn out invalid never reach the tool', async () => {
    let called = false;
    const steps = [
      { id: 'text', tool: 'echo', args: { n: 'seven' } },
      { id: 'use', tool: 'typed', args: { n: '{{steps.text.n}}' } },
    ];
    const { result } = await run([spy('echo'), typed({ run: () => (called = true) })], { steps });
    expect(result).toMatchObject({
      status: 'failed',
      reason: { code: 'invalid_arguments' },
      output: { text: { n: 'seven' } },
    });
    expect(called).toBe(false);
  });

  test.each([
    ['its schema', { output: z.object({ n: z.string() }) }, {}, 'invalid_result'],
    ["the tool's check", { check: ({ n }) => n > 5 || 'too small' }, {}, 'check_failed'],
    ["the step's acceptance", {}, { acceptance: { required: ['missing'] } }, 'check_failed'],
    ['JSON', { run: () => circle() }, {}, 'invalid_result'],
    ['JSON silently', { run: () => ({ n: Number.NaN }) }, {}, 'invalid_result'],
  ])('a result that breaks %s never reaches a later step', async (_, options, stepOptions, code) => {
    const later = spy('later');
    const steps = [
      { id: 'make', tool: 'typed', args: { n: 1 }, ...stepOptions },
      { id: 'use', tool: 'later', args: { all: '{{steps.make}}' } },
    ];
    const { result } = await run([typed(options), later], { steps });
    expect(result.reason.code).toBe(code);
    expect(statuses(result)).toEqual({ make: 'failed', use: 'pending' });
    expect(later.calls).toEqual([]);
  });
});

describe('large values', () => {
  test('a tool that returns 3 MB runs once, later steps get all of it, and the history stays small', async () => {
    const text = '数据😀\u0000'.repeat(200_000);
    const big = spy('big', { run: () => ({ text }) });
    const measure = spy('measure', { run: (args) => args.text === text });
    const steps = [
      { id: 'big', tool: 'big' },
      { id: 'same', tool: 'measure', args: { text: '{{steps.big.text}}' } },
    ];
    const { result, task, temporal } = await run([big, measure], {
      steps,
      output: { same: '{{steps.same}}', text: '{{steps.big.text}}' },
    });
    expect(big.calls).toHaveLength(1);
    expect(result.output).toBeUndefined();
    const output = await task.read(result.outputRef);
    expect([output.same, output.text === text]).toEqual([true, true]);
    expect((await temporal.workflow.getHandle(task.id).describe()).historySize).toBeLessThan(50_000);
    await expect(task.read('0'.repeat(32))).rejects.toMatchObject({ code: 'artifact_missing' });
  });

  test('output up to 1 MB comes inline', async () => {
    const { result } = await run([spy('big', { run: () => 'x'.repeat(1_000_000) })], {
      steps: [{ id: 'big', tool: 'big' }],
    });
    expect(result.output).toHaveLength(1_000_000);
  });

  test('a large step is in the history once, however many items it has', async () => {
    const forEach = Array.from({ length: 30 }, (_, n) => `${n}`.padEnd(3_000, '.'));
    const steps = [{ id: 'each', tool: 'length', forEach, args: { text: '{{item}}' } }];
    const { result, task, temporal } = await run([spy('length', { run: ({ text }) => text.length })], { steps });
    expect(result.output).toEqual(forEach.map(() => 3_000));
    expect((await temporal.workflow.getHandle(task.id).describe()).historySize).toBeLessThan(300_000);
  });
});
