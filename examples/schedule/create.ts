// Has Temporal start a task every night, and once now. See docs/guides/temporal.md.
import { Client, Connection, ScheduleAlreadyRunning } from '@temporalio/client';
import type { agentTask, TaskRequest } from 'ynuo/workflows';

const request: TaskRequest = {
  agent: 'books',
  plan: { steps: [{ id: 'close', tool: 'close_books', args: { until: '{{task.startedAt}}' } }] },
  // Nobody is there at night, and a task that stayed open would keep the next night's from starting.
  interactive: false,
  limits: { deadline: '1h' },
};

const connection = await Connection.connect({ address: process.env.TEMPORAL_ADDRESS });
try {
  await new Client({ connection }).schedule.create<typeof agentTask>({
    scheduleId: 'close-books',
    spec: { calendars: [{ hour: 2 }], timezone: 'UTC' },
    policies: { overlap: 'SKIP' },
    state: { triggerImmediately: true },
    action: {
      type: 'startWorkflow',
      workflowType: 'agentTask',
      // Temporal adds the time, which makes each night's task ID.
      workflowId: 'close-books',
      taskQueue: 'ynuo',
      args: [request],
    },
  });
  console.log('Scheduled for 02:00 UTC each day. `ynuo list` shows the tasks.');
} catch (error) {
  if (!(error instanceof ScheduleAlreadyRunning)) throw error;
  console.log('The schedule exists already.');
} finally {
  await connection.close();
}
