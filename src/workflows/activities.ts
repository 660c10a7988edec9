import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  scheduleActivity,
  scheduleLocalActivity,
  TemporalFailure,
} from '@temporalio/workflow';
import { activityType } from '../core/contracts/activities.js';
import { toMilliseconds } from '../core/durations.js';
import type { Reason } from '../core/errors.js';
import { clip } from '../core/json.js';
import { maxSilence } from '../core/limits.js';
import type { ActivityCommand, Dated, Event, Receipt } from '../core/machine/machine.js';
import { summaryChars } from '../core/markdown.js';

// Activities enforce their own timeouts and count their own failures. Temporal's timeout is for one that got lost.
export const activityDefaults = {
  startToCloseTimeout: 30 * 24 * 3_600_000,
  heartbeatTimeout: maxSilence,
  retry: { initialInterval: 100, maximumInterval: 5_000 },
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
} satisfies ActivityOptions;

export function startActivity(command: ActivityCommand): Promise<Dated> {
  const { id: activityId, name, input, local, heartbeatTimeout, maximumAttempts, eager, elsewhere } = command;
  const { startToCloseTimeout, cancellationType, retry } = activityDefaults;
  const summary = command.summary && clip(command.summary, summaryChars);
  const options = { summary, startToCloseTimeout, cancellationType };
  // The SDK numbers local activities itself, so theirs is in the input.
  if (local)
    return scheduleLocalActivity(activityType(name), [{ ...input, flight: activityId }], {
      ...options,
      retry: { maximumAttempts: 1 },
    });
  return scheduleActivity(activityType(name), [input], {
    ...options,
    activityId,
    heartbeatTimeout,
    retry: { ...retry, maximumAttempts },
    allowEagerDispatch: eager,
    taskQueue: elsewhere?.taskQueue,
    scheduleToStartTimeout: elsewhere?.patience,
  });
}

/** An ordinary activity's failure is wrapped in an `ActivityFailure`, and a local one's is not. */
function causeOf(error: TemporalFailure): Error | undefined {
  return error instanceof ActivityFailure ? error.cause : error;
}

/** What a failed activity means for the task. Any other error is a fault in workflow code, and is thrown on. */
export function reasonOf(error: unknown): Reason {
  if (!(error instanceof TemporalFailure)) throw error;
  const cause = causeOf(error);
  const code = (cause instanceof ApplicationFailure && cause.type) || 'activity_failed';
  return { code, message: cause?.message ?? error.message };
}

export function failureEvent(id: string, error: unknown): Event {
  const reason = reasonOf(error);
  const cause = causeOf(error as TemporalFailure);
  if (!(cause instanceof ApplicationFailure)) return { type: 'failure', id, reason, retryAfter: 0 };
  // It failed only so that the Temporal UI would show it.
  const [result, at, receipt] = cause.details ?? [];
  if (typeof at === 'number') return { type: 'result', id, result, at, receipt: receipt as Receipt };
  const retryAfter = cause.nonRetryable ? undefined : toMilliseconds(cause.nextRetryDelay ?? 0);
  return { type: 'failure', id, reason, retryAfter };
}
