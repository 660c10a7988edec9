// A call's progress travels in its activity's heartbeats, so it adds nothing to the history or the store.
import { asyncLocalStorage, type Info } from '@temporalio/activity';
import { messageOf, type Reason } from '../core/errors.js';
import { clip, type Json, toJson } from '../core/json.js';
import { ceilings } from '../core/limits.js';
import type { TaskContext } from './task-context.js';

/** By activity. A tool may report at any rate, so a value is masked only when a heartbeat is due. */
const latest = new Map<string, (() => Promise<unknown>) | undefined>();

export function activityKey({ workflowExecution, activityId, isLocal }: Info): string {
  return `${workflowExecution?.runId}:${isLocal ? 'local:' : ''}${activityId}`;
}

/** It never throws, since that would leave a write's outcome unknown. */
export function progressReporter(task: TaskContext, stepId: string): (value: Json) => void {
  const activity = asyncLocalStorage.getStore();
  // `crashTest` calls a tool outside any activity.
  if (!activity) return () => {};
  const key = activityKey(activity.info);
  const details = async (value: Json): Promise<unknown> => {
    const masked = await task.redactor.mask(toJson(value ?? null));
    const text = JSON.stringify(masked);
    return { stepId, progress: text.length > ceilings.progressChars ? clip(text, ceilings.progressChars) : masked };
  };
  const unreadable = (error: unknown): unknown => ({
    stepId,
    progress: `It can't be shown: ${clip(messageOf(error), 100)}`,
  });
  latest.set(key, undefined);
  // A tool that outlives its activity must leave nothing behind.
  return (value) => void (latest.has(key) && latest.set(key, () => details(value).catch(unreadable)));
}

/** Takes the place of the call's progress, until it is withdrawn. */
export function reportOutage(outage: Reason | undefined): void {
  const activity = asyncLocalStorage.getStore();
  if (activity) latest.set(activityKey(activity.info), async () => outage && { outage });
}

export function heartbeatDetails(info: Info): Promise<unknown> | undefined {
  return latest.get(activityKey(info))?.();
}

export function forgetProgress(info: Info): void {
  latest.delete(activityKey(info));
}
