import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import {
  chain,
  eventually,
  expectRunsThatReplay,
  historiesOf,
  reaches,
  runTask,
  startTask,
} from '../support/harness.js';
import { spy, untilAborted, writeSpy } from '../support/tools.js';

test('a long run of local reads lets a write beside it through, and its history replays', async () => {
  let readsBeforeWrite = null;
  const echo = spy('echo', { local: true });
  const note = writeSpy('note', { run: () => (readsBeforeWrite ??= echo.calls.length) });
  const items = Array.from({ length: 300 }, (_, n) => n);
  const steps = [
    { id: 'write', tool: 'note' },
    { id: 'reads', tool: 'echo', forEach: items, args: { n: '{{item}}' } },
  ];
  const { task, result, temporal } = await runTask({ tools: [echo, note] }, { plan: { steps } });
  expect(result.output).toEqual(items.map((n) => ({ n })));
  expect([echo.calls.length, note.calls.length, readsBeforeWrite < 300]).toEqual([300, 1, true]);
  await expectRunsThatReplay(temporal, task.id);
});

test('an abort stops a local read, and undoes the write before it', async () => {
  const stuck = spy('stuck', { local: true, run: (_, { signal }) => untilAborted(signal) });
  const tools = [stuck, writeSpy('book', { compensate() {} })];
  const { task } = await startTask({ tools }, { plan: chain({ id: 'a', tool: 'book' }, { id: 'b', tool: 'stuck' }) });
  await eventually(() => stuck.calls.length);
  await task.abort();
  expect(await task.result()).toMatchObject({ status: 'aborted', effects: [{ status: 'undone' }] });
  expect(stuck.calls.map(({ signal }) => signal.reason.name)).toEqual(['AbortError']);
});

test('slow local reads let a pause through after each second, and the next worker goes on with them', async () => {
  const slow = spy('slow', { local: true, run: () => sleep(600) });
  const plan = chain(...Array.from({ length: 6 }, (_, n) => ({ id: `s${n}`, tool: 'slow' })));
  const { task, agent, temporal, worker, startWorker } = await startTask({ tools: [slow] }, { plan });
  await eventually(() => slow.calls.length);
  await temporal.workflow.getHandle(task.id).signal('pause');
  await reaches(task, 'paused');
  const [{ events }] = await historiesOf(temporal, task.id);
  const signalAt = events.findIndex((event) => event.workflowExecutionSignaledEventAttributes);
  const callsSince = events
    .slice(signalAt)
    .flatMap((event) => event.markerRecordedEventAttributes?.details.result?.payloads ?? [])
    .filter(({ data }) => JSON.parse(Buffer.from(data)).result?.kind === 'ok');
  expect([callsSince.length, slow.calls.length <= 4]).toEqual([0, true]);
  await worker.shutdown();
  await startWorker(agent);
  await task.resume();
  expect([(await task.result()).status, slow.calls.length]).toEqual(['done', 6]);
});
