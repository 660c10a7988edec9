// A worker whose event loop was blocked misses its heartbeats, so Temporal starts its activities again although they
// are still running. Such a retry joins the run that is under way in this process, and nothing is done twice.
import type { Context } from '@temporalio/activity';
import { messageOf } from '../core/errors.js';
import { activityKey } from '../runtime/progress.js';

interface Run {
  result: Promise<unknown>;
  controller: AbortController;
  latestAttempt?: number;
  /** Cancels the run unless a retry joins it first. */
  abandonment?: NodeJS.Timeout;
}

/** Why Temporal cancels an attempt that it has given up on. It says the same of a workflow that was terminated. */
const givenUp = ['NOT_FOUND', 'TIMED_OUT'];
/** Longer than the longest interval before a retry. */
const timeToJoin = 6_000;

const runs = new Map<string, Run>();

export function runOnce<Result>(
  { info, cancellationSignal }: Context,
  flight: string | undefined,
  start: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  // After a lost workflow task, another local activity may get the same number.
  const key = activityKey({ ...info, activityId: flight ?? info.activityId });
  const earlier = runs.get(key);
  const run = earlier && !earlier.controller.signal.aborted ? earlier : startRun(key, start);
  run.latestAttempt = info.attempt;
  clearTimeout(run.abandonment);
  const cancel = (): void => {
    const abort = (): void => run.controller.abort(cancellationSignal.reason);
    if (run.latestAttempt !== info.attempt) return;
    if (givenUp.includes(messageOf(cancellationSignal.reason))) run.abandonment = setTimeout(abort, timeToJoin).unref();
    else abort();
  };
  if (cancellationSignal.aborted) cancel();
  else cancellationSignal.addEventListener('abort', cancel);
  return run.result as Promise<Result>;
}

function startRun(key: string, start: (signal: AbortSignal) => Promise<unknown>): Run {
  const controller = new AbortController();
  const result = start(controller.signal).finally(() => {
    clearTimeout(run.abandonment);
    if (runs.get(key) === run) runs.delete(key);
  });
  const run: Run = { result, controller };
  runs.set(key, run);
  return run;
}
