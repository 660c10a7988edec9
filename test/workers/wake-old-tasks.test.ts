import { expect, test } from 'vitest';
import { defineAgent } from 'ynuo';
import { wakeOldTasks } from '../../dist/workers/wake-old-tasks.js';
import { opened } from '../platform/store/support.js';
import { connect, eventually } from '../support/harness.js';

/** A store whose one open task is marked as the migration marks those of an earlier release. */
async function markedStore() {
  const setting = await connect();
  const { ynuo, temporal, home, taskQueue } = setting;
  const { db, tasks } = await opened(home);
  const { id } = await ynuo.start({ agent: 'a', plan: { steps: [{ id: 'ask', wait: { question: 'Well?' } }] } });
  const mark = async (key, rest = {}) => {
    await tasks.put({
      key,
      root: key,
      taskId: key,
      path: '',
      agent: 'a',
      namespace: 'default',
      taskQueue,
      startedAt: 1,
      ...rest,
    });
    await db.updateTable('tasks').set({ handover: 1 }).where('key', '=', key).execute();
  };
  await mark('open', { taskId: id });
  const marked = async () =>
    (await db.selectFrom('tasks').select('key').where('handover', '=', 1).orderBy('key').execute()).map(
      ({ key }) => key,
    );
  const signals = async () =>
    (await temporal.workflow.getHandle(id).fetchHistory()).events.flatMap(
      (event) => event.workflowExecutionSignaledEventAttributes?.signalName ?? [],
    );
  return { ...setting, tasks, mark, marked, signals };
}

test('a worker wakes the old tasks of its own queue and namespace, and forgets those that are gone', async () => {
  const { startWorker, mark, marked, signals } = await markedStore();
  await mark('gone');
  await mark('elsewhere', { taskQueue: 'other' });
  await mark('far', { namespace: 'other' });
  await startWorker(defineAgent({ name: 'a' }));
  // A signal that comes during a workflow task is in the history only after it.
  await eventually(async () => !(await marked()).includes('open') && (await signals()).length > 0);
  expect([await marked(), await signals()]).toEqual([['elsewhere', 'far'], ['ynuo.handover']]);
});

test('a task stays marked while its signal fails, and is woken later', async ({ onTestFinished }) => {
  const { temporal, tasks, taskQueue, marked, signals } = await markedStore();
  const seen = [];
  const connection = Object.create(temporal.connection, {
    workflowService: {
      value: {
        async signalWorkflowExecution(request) {
          if (seen.push(await marked()) === 1) throw new Error('The server is down.');
          return temporal.workflowService.signalWorkflowExecution(request);
        },
      },
    },
  });
  onTestFinished(wakeOldTasks(tasks, taskQueue, { connection }));
  await eventually(async () => (await marked()).length === 0);
  expect([seen, await signals()]).toEqual([[['open'], ['open']], ['ynuo.handover']]);
});
