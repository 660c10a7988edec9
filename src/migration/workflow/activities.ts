import {
  ActivityCancellationType,
  ActivityFailure,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  scheduleActivity,
  scheduleLocalActivity,
  sleep,
  TemporalFailure,
} from '@temporalio/workflow';
import { activityType, type TaskActivities } from '../../core/contracts/activities.js';
import type { Reason } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { defaultLiveness } from '../../core/limits.js';
import { summaryChars } from '../../core/markdown.js';

export type ActivityName = keyof TaskActivities;
export type InputOf<Name extends ActivityName> = Parameters<TaskActivities[Name]>[0];
export type ResultOf<Name extends ActivityName> = Awaited<ReturnType<TaskActivities[Name]>>;

export interface StartOptions extends ActivityOptions {
  /** Runs in the workflow's own worker, without a round trip to the server. It may run again after a crash. */
  local?: boolean;
}

// Activities enforce their own timeouts and count their own failures. Temporal's part is to notice a dead worker.
const defaults: ActivityOptions = {
  startToCloseTimeout: '30 days',
  heartbeatTimeout: defaultLiveness,
  retry: { initialInterval: '100ms', maximumInterval: '5s' },
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
};

export function runActivity<Name extends ActivityName>(
  name: Name,
  input: InputOf<Name>,
  { local, ...given }: StartOptions = {},
): Promise<ResultOf<Name>> {
  const options = { ...defaults, ...given, summary: given.summary && clip(given.summary, summaryChars) };
  return (local ? tryLocally : scheduleActivity)(activityType(name), [input], options);
}

/** Only the first attempt is local. Retries need what an ordinary activity has: any worker, and a place in `status()`. */
async function tryLocally<Result>(type: string, args: unknown[], options: ActivityOptions): Promise<Result> {
  const { startToCloseTimeout, cancellationType, summary } = options;
  try {
    const retry = { maximumAttempts: 1 };
    return (await scheduleLocalActivity(type, args, {
      startToCloseTimeout,
      cancellationType,
      summary,
      retry,
    })) as Result;
  } catch (error) {
    if (!(error instanceof TemporalFailure) || resultIn(error) || CancellationScope.current().consideredCancelled)
      throw error;
    const delay = applicationFailureIn(error)?.nextRetryDelay;
    if (delay) await sleep(delay);
    return scheduleActivity(type, args, options);
  }
}

/** An ordinary activity's failure is wrapped in an `ActivityFailure`, and a local one's is not. */
function applicationFailureIn(error: unknown): ApplicationFailure | undefined {
  const cause = error instanceof ActivityFailure ? error.cause : error;
  return cause instanceof ApplicationFailure ? cause : undefined;
}

/** The result of an activity that failed only so that the Temporal UI would show it. */
export function resultIn(error: unknown): unknown {
  return applicationFailureIn(error)?.details?.[0];
}

/** What a failed activity means for the task. Any other error is a fault in workflow code, and is thrown on. */
export function reasonOf(error: unknown): Reason {
  if (!(error instanceof TemporalFailure)) throw error;
  const cause = error instanceof ActivityFailure ? error.cause : error;
  const code = (cause instanceof ApplicationFailure && cause.type) || 'activity_failed';
  return { code, message: cause?.message ?? error.message };
}
