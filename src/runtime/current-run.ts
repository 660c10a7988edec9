import { activityInfo, asyncLocalStorage, type Context } from '@temporalio/activity';
import { isGrpcServiceError, type WorkflowExecutionDescription } from '@temporalio/client';
import type { HeldActivity } from '../platform/store/leases.js';

export type PendingActivity = NonNullable<WorkflowExecutionDescription['raw']['pendingActivities']>[number];

/** Of a pending activity or workflow task, as Temporal describes it. */
export const pendingState = { scheduled: 1, started: 2, cancelRequested: 3 };

/** What activities need of their worker's lease. */
export interface ActivityHolder {
  /** Its event loop has just stood still, so an activity that arrives may have been taken back already. */
  readonly hasStalled: boolean;
  readonly hasStalledPeer: boolean;
  /** It can't be renewed, so the other workers must learn in another way that this one lives. */
  readonly isOverdue: boolean;
  hold(activity: HeldActivity): void;
  drop(key: string): void;
  /** Posts what this worker holds, and then looks for the activity in the leases of the other live workers. */
  findElsewhere(key: string): Promise<HeldActivity[]>;
}

/** What the code of an activity can tell the worker that runs it, and learn from it. */
export interface RunningActivity {
  /** It was taken from a blocked worker that is still running it. */
  readonly wasTakenOver: boolean;
  /** Has other workers enforce the deadline if this one is blocked, until the returned function is called. */
  announceDeadline(deadline: number): () => void;
  /** A tool may report at any rate, so `details` is called only when a heartbeat is due. */
  reportProgress(details: () => Promise<unknown>): void;
}

export const runningActivities = new WeakMap<Context, RunningActivity>();

/** Nothing outside an activity, where `crashTest` calls tools. */
export function currentActivity(): RunningActivity | undefined {
  const context = asyncLocalStorage.getStore();
  return context && runningActivities.get(context);
}

/** Temporal says so of a workflow or an activity that has ended, too. */
export function isNotFound(error: unknown): boolean {
  return isGrpcServiceError(error) && error.code === 5;
}

export function activityKey(runId: string, activityId: string): string {
  return `${runId}:${activityId}`;
}

/** The workflow run that the current activity belongs to. */
export function currentRun(): { workflowId: string; runId: string } {
  const run = activityInfo().workflowExecution;
  if (!run) throw new Error("Ynuo's activities run only in its workflows.");
  return run;
}
