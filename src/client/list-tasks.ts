// Listing takes Temporal's visibility, and no worker.
import type { Client } from '@temporalio/client';
import type { TaskState } from '../core/task.js';
import { stateOf } from './describe.js';
import { candidateRuns, isOneOf } from './find-runs.js';
import { comesAfter, conditionAfter, cursorOf } from './list-cursor.js';
import { ownerOf } from './run-owner.js';

export interface TaskSummary {
  id: string;
  agent?: string;
  /** The principal's ID. */
  principal?: string;
  session?: string;
  goal?: string;
  state: TaskState;
  taskQueue: string;
  startedAt: string;
  endedAt?: string;
  /** Pass it as `after` for the tasks that follow. */
  cursor: string;
}

export interface TaskFilter {
  /** An ID. */
  principal?: string;
  agent?: string;
  session?: string;
  open?: boolean;
  taskQueue?: string;
  /** The `cursor` of the last task of the page before. */
  after?: string;
  /** Default: all. */
  limit?: number;
}

export async function* listTasks(client: Client, filter: TaskFilter): AsyncGenerator<TaskSummary> {
  const { open = false, after, limit } = filter;
  const fits = (key: keyof TaskFilter, value: string | undefined): boolean =>
    filter[key] === undefined || filter[key] === value;
  const conditions = [
    `ExecutionStatus ${open ? "= 'Running'" : "!= 'ContinuedAsNew'"}`,
    ...isOneOf('TaskQueue', [filter.taskQueue]),
    ...(after ? [conditionAfter(after)] : []),
  ];
  let count = 0;
  for await (const run of candidateRuns(client, conditions, filter)) {
    const memo = run.memo ?? {};
    const { agent, goal } = memo as Pick<TaskSummary, 'agent' | 'goal'>;
    const { workflowId: id, taskQueue } = run;
    const cursor = cursorOf(run);
    if ('controller' in memo || !fits('taskQueue', taskQueue) || !fits('agent', agent)) continue;
    if (after && !comesAfter(cursor, after)) continue;
    const { principal, session } = (await ownerOf(client, run)) ?? {};
    if (!fits('principal', principal) || !fits('session', session)) continue;
    const times = { startedAt: run.startTime.toISOString(), endedAt: run.closeTime?.toISOString() };
    yield { id, agent, principal, session, goal, state: stateOf(run), taskQueue, ...times, cursor };
    if (++count === limit) return;
  }
}
