import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  scheduleActivity,
  TemporalFailure,
} from '@temporalio/workflow';
import { activityType, type TaskActivities } from '../core/contracts/activities.js';
import type { Reason } from '../core/errors.js';
import { clip } from '../core/json.js';
import { summaryChars } from '../core/markdown.js';

export type ActivityName = keyof TaskActivities;
export type InputOf<Name extends ActivityName> = Parameters<TaskActivities[Name]>[0];
export type ResultOf<Name extends ActivityName> = Awaited<ReturnType<TaskActivities[Name]>>;

// Activities enforce their own timeouts and count their own failures. Temporal's part is to notice a dead worker.
const defaults: ActivityOptions = {
  startToCloseTimeout: '30 days',
  heartbeatTimeout: '3500ms',
  retry: { initialInterval: '100ms', maximumInterval: '5s' },
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

export function runActivity<Name extends ActivityName>(
  name: Name,
  input: InputOf<Name>,
  options: ActivityOptions = {},
): Promise<ResultOf<Name>> {
  const summary = options.summary && clip(options.summary, summaryChars);
  return scheduleActivity(activityType(name), [input], { ...defaults, ...options, summary });
}

/** The result of an activity that failed only so that the Temporal UI would show it. */
export function resultIn(error: unknown): unknown {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  return cause instanceof ApplicationFailure ? cause.details?.[0] : undefined;
}

/** What a failed activity means for the task. Any other error is a fault in workflow code, and is thrown on. */
export function reasonOf(error: unknown): Reason {
  if (!(error instanceof TemporalFailure)) throw error;
  const cause = error instanceof ActivityFailure ? error.cause : error;
  const code = (cause instanceof ApplicationFailure && cause.type) || 'activity_failed';
  return { code, message: cause?.message ?? error.message };
}
