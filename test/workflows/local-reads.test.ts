import { expect, test } from 'vitest';
import { defineTool, ToolError } from 'ynuo';
import { chain, eventsOf, historiesOf, runTask } from '../support/harness.js';
import { refusing, spy } from '../support/tools.js';

const scheduledCalls = async (temporal, id) =>
  (await historiesOf(temporal, id))
    .flatMap(({ events }) => events)
    .filter((event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'ynuo.callTool').length;

test('a local read schedules no activity, and is audited, retried and replaced by its fallback as any other is', async () => {
  const runWith = async (local) => {
    const flaky = (_, { attempt }) => {
      if (attempt === 1) throw new ToolError('Busy.', { retryAfter: 50 });
      return 'second try';
    };
    const tools = [
      spy('echo', { local }),
      spy('flaky', { local, run: flaky }),
      spy('broken', { local, run: refusing('Gone.'), fallback: 'echo' }),
    ];
    const plan = chain(
      { id: 'a', tool: 'flaky' },
      { id: 'b', tool: 'echo', args: { got: '{{steps.a}}' } },
      { id: 'c', tool: 'broken', args: { got: '{{steps.b.got}}' } },
    );
    const { task, result, temporal } = await runTask({ tools }, { plan });
    const log = (await eventsOf(task)).map(({ type, stepId, message, data }) => [
      type,
      stepId,
      message,
      data?.input,
      data?.output,
    ]);
    return { output: result.output, log, scheduled: await scheduledCalls(temporal, task.id) };
  };
  const [ordinary, local] = await Promise.all([runWith(false), runWith(true)]);
  expect(ordinary).toMatchObject({ output: { got: 'second try' }, scheduled: 4 });
  // Only the retry goes through the server.
  expect(local).toEqual({ ...ordinary, scheduled: 1 });
});

test.each([
  [{ resource: { name: 'db', limit: 1 } }, /"resource"/],
  [{ effect: 'read', resource: { name: 'db', limit: 1 } }, /"resource"/],
  [{ effect: 'read', timeout: '5m' }, /"timeout" may be 10 s/],
])('local is refused with %j', (options, message) => {
  const tool = { name: 't', description: '', input: { type: 'object' }, run() {}, local: true, ...options };
  expect(() => defineTool(tool)).toThrow(message);
});
