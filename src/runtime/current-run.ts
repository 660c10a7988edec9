import { setTimeout as sleep } from 'node:timers/promises';
import { activityInfo, asyncLocalStorage, CompleteAsyncError, Context } from '@temporalio/activity';
import { isGrpcServiceError, type WorkflowExecutionDescription } from '@temporalio/client';
import { messageOf, type Reason } from '../core/errors.js';
import { clip, type Json, toJson } from '../core/json.js';
import { ceilings } from '../core/limits.js';
import type { Receipt } from '../core/machine/machine.js';
import { callEventKey, type LedgerEntry } from '../platform/store/effects/ledger.js';
import type { HeldActivity } from '../platform/store/fleet/leases.js';
import { eventKey } from '../platform/store/log/events.js';
import type { Store } from '../platform/store/store.js';
import type { Runtime, TaskContext } from './task-context.js';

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

// What an activity has stored goes into the history with its result, where no restore of the store can take it back.

interface Attempt {
  receipt: Receipt;
  /** When the activity was scheduled, if an earlier attempt of it has vanished without saying what it had stored. */
  vanishedAfter?: number;
}

export const attempts = new WeakMap<Context, Attempt>();

export function currentAttempt(): Attempt {
  return attempts.get(asyncLocalStorage.getStore() as Context) ?? { receipt: {} };
}

/** For an entry that is on the disk. */
export function noteEntry(store: Store, path: string, key: string): void {
  currentAttempt().receipt.mark = `${Date.now()}:${store.id}:${eventKey(path, key)}`;
}

export function noteCall(store: Store, entry: LedgerEntry): void {
  const { requestId, path, stepId, tool, version, effect, state, uncertain } = entry;
  noteEntry(store, path, callEventKey(requestId, version));
  const isAbsent = state === 'failed' || (state === 'retrying' && !uncertain);
  if (effect === 'write')
    currentAttempt().receipt.write = isAbsent ? undefined : { requestId, path, stepId, tool, version };
}

// A call's progress travels in its activity's heartbeats, so it adds nothing to the history or the store.

/** It never throws, since that would leave a write's outcome unknown. */
export function progressReporter(task: TaskContext, stepId: string): (value: Json) => void {
  const activity = currentActivity();
  const details = async (value: Json): Promise<unknown> => {
    const masked = await task.redactor.mask(toJson(value ?? null));
    const text = JSON.stringify(masked);
    return { stepId, progress: text.length > ceilings.progressChars ? clip(text, ceilings.progressChars) : masked };
  };
  const unreadable = (error: unknown): unknown => ({
    stepId,
    progress: `It can't be shown: ${clip(messageOf(error), 100)}`,
  });
  return (value) => activity?.reportProgress(() => details(value).catch(unreadable));
}

/** Takes the place of the call's progress, until it is withdrawn. */
export function reportOutage(outage: Reason | undefined): void {
  currentActivity()?.reportProgress(async () => outage && { outage });
}

// A follower waits for news most of the time, and must not keep a tool from a worker's slot meanwhile. So its activity
// is completed asynchronously, from outside the slots.

const timeInSlot = 25;
const checkInterval = 250;

/** `poll` must return soon after its signal fires, which it does at a shutdown. */
export async function longPoll<Result>(
  runtime: Runtime,
  poll: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const { client, info } = Context.current();
  const over = new AbortController();
  const polling = poll(over.signal);
  const early = await Promise.race([polling.then((result) => ({ result })), sleep(timeInSlot)]);
  if (early) return early.result;

  const timer = setInterval(() => runtime.isDraining?.() && over.abort(), checkInterval).unref();
  void polling
    .then((result) => client.activity.complete(info.taskToken, result))
    // Its follower reads again.
    .catch(() => {})
    .finally(() => clearInterval(timer));
  throw new CompleteAsyncError();
}
