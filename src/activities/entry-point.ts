// What every activity has in common: one run at a time, and errors in the form that Temporal acts on.

import { CompleteAsyncError, Context, type Info } from '@temporalio/activity';
import { isGrpcServiceError, ServiceError } from '@temporalio/client';
import { ApplicationFailure, ApplicationFailureCategory } from '@temporalio/common';
import { LRUCache } from 'lru-cache';
import type { ForTask } from '../core/contracts/common.js';
import { messageOf, YnuoError } from '../core/errors.js';
import { clip } from '../core/json.js';
import { type Dated, flightMark } from '../core/machine/machine.js';
import { scrub } from '../platform/redaction/scrub.js';
import { activityKey } from '../runtime/current-run.js';
import { logFailedDecision } from '../runtime/log-decision.js';
import { RetryLater } from '../runtime/retries.js';
import { loadLargeAnswers, loadLargeSteps } from '../runtime/steps.js';
import { loadTaskContext, NotOnThisWorker, type Runtime, type TaskContext } from '../runtime/task-context.js';
import { withinTrace } from '../runtime/tracing/spans.js';
import type { ActivityRuns } from './activity-runs.js';
import { withReceipt } from './check-store.js';
import { leaveToNextRun } from './earlier-runs.js';
import { FailedResult } from './failed-result.js';

/** About eight minutes: time enough for a rolling deploy. */
const attemptsToFindWorker = 100;
const faultsBeforeFailing = 5;
/** The gRPC status of a request that no server would take. */
const invalidArgument = 3;

/** For each activity that has failed in this process. Temporal's own count of attempts includes outages and workers' deaths. */
const faults = new LRUCache<string, number>({ max: 10_000 });

export type Implementation<Input, Result> = (runtime: Runtime, input: Input, signal: AbortSignal) => Promise<Result>;

/** For an activity that works on one task. */
export function onTask<Input extends object, Result>(
  run: (task: TaskContext, input: Input) => Promise<Result>,
): Implementation<Input & ForTask, Result> {
  return async (runtime, input, signal) => {
    const task = await loadTaskContext(runtime, input.task, signal);
    if (input.entries) await task.log(...input.entries);
    if (input.onlyIfRecorded && !('tool' in input)) return { kind: 'deferred' } as Result;
    try {
      const whole = await loadLargeAnswers(task, await loadLargeSteps(task, input));
      return await withinTrace(task, () => run(task, whole));
    } catch (error) {
      // The message is about to enter the history.
      if (error instanceof YnuoError || error instanceof RetryLater)
        error.message = await task.redactor.mask(error.message);
      if (error instanceof YnuoError) await logFailedDecision(task, error.message);
      throw error;
    } finally {
      await task.answerText.flush();
    }
  };
}

/** For an activity in which a model decides. It is shown the user's messages, and its result says how many. */
export function onConversation<Input extends object, Result extends object>(
  run: (task: TaskContext, input: Input) => Promise<Result>,
): Implementation<Input & ForTask, Result> {
  return onTask(async (task, input: Input) => {
    await task.loadMessages();
    const result = await run(task, input);
    return task.messages.length > 0 ? { ...result, messagesSeen: task.messages.length } : result;
  });
}

/** For an activity that may concern another agent's task, or none. */
export function onRuntime<Input extends object, Result>(
  run: Implementation<Input, Result>,
): Implementation<Input & Partial<ForTask>, Result> {
  return async (runtime, input, signal) => {
    if (input.task && input.entries) await (await loadTaskContext(runtime, input.task)).log(...input.entries);
    return run(runtime, input, signal);
  };
}

export function entryPoint<Input, Result>(
  runs: ActivityRuns,
  run: Implementation<Input, Result>,
): (input: Input) => Promise<Result | Dated<Result>> {
  return async (input) => {
    const context = Context.current();
    try {
      const flight = flightOf(context.info, input);
      if (!flight) leaveToNextRun(context);
      if (context.info.attempt > 1 && !faults.has(faultKey(context.info))) leaveDeadWorker(context);
      // After a lost workflow task, another local activity may get the same number.
      const id = context.info.isLocal ? `local:${flight ?? context.info.activityId}` : context.info.activityId;
      const outcome = await runs.run(context, id, (open, signal) =>
        withReceipt(context, open, input, (runtime, own) => run(runtime, own, signal)),
      );
      return flight ? { at: Date.now(), ...outcome } : outcome.result;
    } catch (error) {
      if (error instanceof CompleteAsyncError || error instanceof FailedResult) throw error;
      context.cancellationSignal.throwIfAborted();
      throw failureOf(error, context.info);
    }
  };
}

/** Its ID, where a state machine has asked for the activity. Such a result is to say when it ended. */
function flightOf({ activityId, isLocal }: Info, input: unknown): string | undefined {
  const id = isLocal ? (input as { flight?: string }).flight : activityId;
  return id?.includes(flightMark) ? id : undefined;
}

/** The last attempt's worker may be dead, and Temporal would offer it the workflow's next task first, for a second. */
function leaveDeadWorker({ client, info }: Context): void {
  const request = { namespace: info.namespace, execution: info.workflowExecution };
  client.workflowService.resetStickyTaskQueue(request).catch(() => {});
}

function failureOf(error: unknown, info: Info): ApplicationFailure {
  const { attempt } = info;
  countFault(info, 0);
  const message = clip(scrub(messageOf(error)), 50_000);
  const expected = { message, category: ApplicationFailureCategory.BENIGN };
  // The worker doesn't log what is expected, and an outage is not.
  if (error instanceof RetryLater && error.type !== 'retry') return plain({ message, type: error.type });
  if (error instanceof RetryLater)
    return plain({ ...expected, type: 'retry', nextRetryDelay: error.delay && Math.ceil(error.delay) });
  if (error instanceof NotOnThisWorker && attempt < attemptsToFindWorker)
    return plain({ message, type: error.code, nextRetryDelay: attempt * 100 });
  if (error instanceof YnuoError) return plain({ ...expected, type: error.code, nonRetryable: true });
  // An outage delays a task and costs it nothing. Anything else is a fault that waiting is unlikely to mend.
  const nonRetryable = !isTemporalOutage(error) && countFault(info, 1) >= faultsBeforeFailing;
  return Object.assign(ApplicationFailure.create({ message, type: 'unexpected', nonRetryable }), {
    stack: error instanceof Error ? scrub(error.stack ?? '') : '',
  });
}

function isTemporalOutage(error: unknown): boolean {
  const cause = error instanceof ServiceError ? error.cause : error;
  return isGrpcServiceError(cause) && cause.code !== invalidArgument;
}

function faultKey({ workflowExecution, activityId, isLocal }: Info): string {
  return activityKey(workflowExecution?.runId ?? '', `${isLocal ? 'local:' : ''}${activityId}`);
}

function countFault(info: Info, added: number): number {
  const key = faultKey(info);
  const count = (faults.get(key) ?? 0) + added;
  faults.set(key, count);
  return count;
}

/** People read these in the Temporal UI, where a stack trace would only hide the message. */
function plain(options: Parameters<typeof ApplicationFailure.create>[0]): ApplicationFailure {
  return Object.assign(ApplicationFailure.create(options), { stack: '' });
}
