import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { ToolError } from 'ynuo';
import { chain, eventually, modelByRole, nextWait, runTask, startTask, statuses } from '../../support/harness.js';
import { gate, refusing, spy, untilAborted, writeSpy } from '../../support/tools.js';

function booking(options = {}) {
  const undone = [];
  const book = writeSpy('book', {
    run: ({ what }) => `ticket for ${what}`,
    compensate: (args, output, context) => void undone.push({ args, output, ...context }),
    ...options,
  });
  return { book, undone };
}

const book = (what, more = {}) => ({ id: what, tool: 'book', args: { what }, ...more });
const failing = () => spy('fail', { run: refusing('Sold out.') });
const fail = { id: 'fail', tool: 'fail' };
const ask = { id: 'ask', wait: { question: 'Go on?' } };
const effects = (result) => result.effects.map(({ stepId, status }) => `${stepId} ${status}`);

describe('rollback', () => {
  test('undoes writes in reverse order of completion, under request IDs of their own', async () => {
    const hotelDone = gate();
    const tools = booking({
      timeout: '1m',
      run: ({ what }) => (what === 'flight' ? hotelDone.opened.then(() => what) : what),
    });
    const steps = [
      book('flight'),
      book('hotel'),
      { id: 'open', tool: 'open', requires: ['hotel'] },
      { ...fail, requires: ['flight'] },
    ];
    const { result, temporal, task } = await runTask(
      { tools: [tools.book, failing(), spy('open', { run: () => hotelDone.open() })] },
      { plan: { steps } },
    );
    expect(tools.undone).toMatchObject([{ args: { what: 'flight' }, output: 'flight' }, { output: 'hotel' }]);
    expect(new Set([...tools.book.calls, ...tools.undone].map(({ requestId }) => requestId)).size).toBe(4);
    expect(effects(result)).toEqual(['hotel undone', 'flight undone']);
    expect(statuses(result)).toMatchObject({ flight: 'compensated', hotel: 'compensated', fail: 'failed' });
    expect((await temporal.workflow.getHandle(task.id).describe()).status.name).toBe('FAILED');
  });

  test("retries an undo, goes on past one that fails, and says what it couldn't undo", async () => {
    const seen = [];
    const tools = booking({
      compensate({ what }, _, { attempt, requestId }) {
        seen.push(requestId);
        if (what === 'hotel' || attempt === 1) throw new ToolError('Not now.', { retryable: what !== 'hotel' });
      },
    });
    const { result } = await runTask(
      { tools: [tools.book, writeSpy('mail'), failing()] },
      { plan: chain(book('flight'), book('hotel'), { id: 'mail', tool: 'mail' }, fail) },
    );
    expect(effects(result)).toEqual(['flight undone', 'hotel undo_failed', 'mail applied']);
    expect(result.effects.map(({ message }) => message)).toEqual([
      undefined,
      expect.stringContaining('Not now.'),
      expect.stringContaining('compensate'),
    ]);
    expect([seen.length, seen[1]]).toEqual([3, seen[2]]);
  });

  test('awaits a write in flight when another step fails, and undoes it too', async () => {
    const failed = gate();
    const tools = booking({ timeout: '1m', run: () => failed.opened });
    const { task } = await startTask(
      {
        tools: [
          tools.book,
          spy('fail', { run: () => eventually(() => tools.book.calls.length).then(refusing('No.')) }),
        ],
      },
      { plan: { steps: [book('flight'), fail] } },
    );
    await eventually(async () => statuses(await task.status()).fail === 'failed');
    failed.open();
    expect(effects(await task.result())).toEqual(['flight undone']);
    expect(tools.book.calls[0].signal.aborted).toBe(false);
  });

  test.each([
    ['an abort', {}, ({ task }) => task.abort(), 'undone'],
    ['a cancellation in Temporal', {}, ({ task, temporal }) => temporal.workflow.getHandle(task.id).cancel(), 'undone'],
    ['an abort that keeps writes', {}, ({ task }) => task.abort({ rollback: false }), 'applied'],
    ['an abort of an agent that keeps writes', { rollback: false }, ({ task }) => task.abort(), 'applied'],
    ['a termination', {}, ({ task, temporal }) => temporal.workflow.getHandle(task.id).terminate(), 'applied'],
  ])('after %s', async (_, agent, stop, status) => {
    const tools = booking();
    const started = await startTask({ tools: [tools.book], ...agent }, { plan: chain(book('flight'), ask) });
    await nextWait(started.task);
    await stop(started);
    const result = await started.task.result();
    expect([result.status, effects(result), tools.undone.length]).toEqual([
      'aborted',
      [`flight ${status}`],
      status === 'undone' ? 1 : 0,
    ]);
  });

  test.each([
    ['lists it as unknown', undefined, 'unknown'],
    ['undoes it if reconcile finds it', () => ({ outcome: 'happened', output: 'found' }), 'undone'],
  ])('an abort that interrupts a write %s', async (_, reconcile, status) => {
    const tools = booking({ timeout: '10m', reconcile, run: (_, { signal }) => untilAborted(signal) });
    const { task } = await startTask({ tools: [tools.book] }, { plan: chain(book('flight')) });
    await eventually(() => tools.book.calls.length);
    await task.abort();
    expect(effects(await task.result())).toEqual([`flight ${status}`]);
  });

  test('a failure in writing the final answer undoes nothing', async () => {
    const tools = booking();
    const model = await modelByRole({
      plan: { code: [`flight = book(${JSON.stringify(book('flight').args)})`] },
      text: { status: 401, body: { error: { message: 'Bad key' } } },
    });
    const { result } = await runTask({ tools: [tools.book], model: model.config }, { goal: 'Book', mode: 'plan' });
    expect(result).toMatchObject({
      status: 'failed',
      reason: { code: 'model_auth' },
      output: { flight: 'ticket for flight' },
    });
    expect(effects(result)).toEqual(['flight applied']);
  });
});

describe('a reset', () => {
  async function reset({ temporal, task }, to = 'find') {
    const { events } = await temporal.workflow.getHandle(task.id).fetchHistory();
    await temporal.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: task.id },
      workflowTaskFinishEventId: events[to]((event) => event.workflowTaskCompletedEventAttributes).eventId,
      requestId: randomUUID(),
    });
    return task.result();
  }

  test('repeats reads, and neither writes nor model calls', async () => {
    const tools = booking();
    const look = spy('look');
    const model = await modelByRole({ text: 'Booked.' });
    const first = await runTask(
      { tools: [tools.book, look], model: model.config },
      { plan: chain({ id: 'look', tool: 'look' }, book('flight'), { id: 'say', instruction: 'Report.' }) },
    );
    expect(await reset(first)).toEqual(first.result);
    expect([look.calls.length, tools.book.calls.length, model.requests.length]).toEqual([2, 1, 1]);
  });

  test('replays a history in which a resource was held', async () => {
    const tools = booking({ resource: { name: randomUUID(), limit: 1 } });
    const first = await runTask({ tools: [tools.book] }, { plan: chain(book('flight'), book('hotel')) });
    expect(await reset(first, 'findLast')).toEqual(first.result);
  });

  test('makes a write that was undone again, under a new request ID', async () => {
    const tools = booking();
    const mended = spy('fail', { run: (_, { attempt }) => attempt > 1 || refusing('Not yet.')() });
    const first = await runTask({ tools: [tools.book, mended] }, { plan: chain(book('flight'), fail) });
    const second = await reset(first);
    expect([first.result.status, second.status]).toEqual(['failed', 'done']);
    expect(effects(second)).toEqual(['flight undone', 'flight applied']);
    expect(tools.book.calls[1].requestId).not.toBe(tools.book.calls[0].requestId);
  });
});

describe('a rerun', () => {
  test('reuses what is upstream, and wants confirmation of the writes that would happen again', async () => {
    const tools = booking();
    const look = spy('look', { run: () => 'x'.repeat(5_000) });
    const plan = {
      steps: [
        ...chain({ id: 'look', tool: 'look' }, book('hotel', { args: { what: '{{steps.look}}' } })).steps,
        book('flight'),
      ],
      output: '{{steps.hotel}}',
    };
    const { task, result } = await runTask({ tools: [tools.book, look] }, { plan, principal: { id: 'ana' } });
    await expect(task.rerun({ from: 'hotle' })).rejects.toMatchObject({ code: 'unknown_step' });
    await expect(task.rerun({ from: 'hotel' })).rejects.toMatchObject({
      code: 'not_confirmed',
      message: expect.stringContaining('book in step "hotel"'),
    });
    const again = await task.rerun({ from: 'hotel', confirm: (writes) => writes.length === 1 });
    expect((await again.result()).output).toBe(result.output);
    expect([look.calls.length, tools.book.calls.length]).toEqual([1, 3]);
    expect(tools.book.calls[2]).toMatchObject({ stepId: 'hotel', taskId: again.id, principal: { id: 'ana' } });
  });

  test('does not build on a write that was undone', async () => {
    const tools = booking();
    const mended = spy('fail', { run: () => mended.calls.length > 1 || refusing('Not yet.')() });
    const { task } = await runTask({ tools: [tools.book, mended] }, { plan: chain(book('flight'), fail) });
    const result = await (await task.rerun({ from: 'fail', confirm: true })).result();
    expect([result.status, effects(result)]).toEqual(['done', ['flight applied']]);
  });
});
