// A call's progress travels in its activity's heartbeats, so it adds nothing to the history or the store.
import { messageOf, type Reason } from '../core/errors.js';
import { clip, type Json, toJson } from '../core/json.js';
import { ceilings } from '../core/limits.js';
import { currentActivity } from './current-run.js';
import type { TaskContext } from './task-context.js';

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
