import type { AttemptResolution } from '../../core/contracts/calls.js';
import { settlingTimeOf, timeoutOf } from '../../define/tools/tool-policy.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { RetryLater } from '../../runtime/retries.js';
import { attempt, attemptFailureOf, traceLookUp } from './attempt.js';
import { type Delivery, record, recordResult, toolContext } from './delivery.js';
import { takeJobResult } from './jobs.js';

/** Allows for a request that left just before its deadline, and for clocks that differ a little. */
const deadlineMargin = 250;
const maxFailedLookups = 3;
/** An ending task waits no longer than this to learn that a write is absent. */
export const maxWaitAtEnd = 30_000;

/** Hands the activity back to Temporal until the latest attempt can no longer be running. */
export function retryAfterDeadline(entry: LedgerEntry): void {
  const end = entry.deadline + deadlineMargin;
  if (Date.now() >= end) return;
  throw new RetryLater(
    `An earlier attempt of ${entry.tool} may still be running, so the next waits for its deadline.`,
    Math.max(end - Date.now(), 1),
  );
}

/** Looks up a write whose outcome is unknown. It comes back as done, as certainly absent, or as unknown for good. */
export async function reconcile(
  delivery: Delivery,
  entry: LedgerEntry,
  { isFinal = false } = {},
): Promise<LedgerEntry> {
  const { task, tool, reconcile: lookUp } = delivery;
  // What was learnt about this attempt says nothing of a later one.
  const note = (outcome: string, change: Partial<LedgerEntry>): Promise<LedgerEntry> =>
    record(delivery, { type: 'tool_outcome', outcome }, (latest) =>
      latest.attempts === entry.attempts ? { ...latest, ...change } : latest,
    );
  if (!lookUp) return note('unknown', { state: 'unknown' });

  const askedAt = Date.now();
  const deadline = askedAt + Math.max(timeoutOf(tool), 10_000);
  const asked = await traceLookUp(delivery, entry, deadline - askedAt, () =>
    attempt((signal) => lookUp(toolContext(delivery, entry.attempts, deadline, signal)), {
      tool: tool.name,
      deadline,
      cancellation: task.signal,
      awaitOutcome: false,
    }),
  );
  task.signal.throwIfAborted();
  if (asked.ended !== 'returned') {
    const failedLookups = (entry.failedLookups ?? 0) + 1;
    const problem = attemptFailureOf(asked, deadline - askedAt).reason.message;
    if (failedLookups >= maxFailedLookups) {
      return note('unknown', {
        state: 'unknown',
        reason: { code: 'unknown_outcome', message: `${entry.reason?.message} Looking it up failed: ${problem}` },
      });
    }
    await note('look-up failed', { failedLookups });
    throw new RetryLater(`Looking up the outcome of ${tool.name} failed.`, 1_000 * failedLookups);
  }
  const found = asked.value;
  if (found?.outcome === 'happened') {
    return recordResult(
      delivery,
      { type: 'tool_outcome', outcome: 'happened, by reconcile' },
      await delivery.inspect(found.output),
    );
  }
  // A job that was started may be absent only because it has not ended.
  if (found?.outcome !== 'absent' || entry.awaits) return note('unknown', { state: 'unknown' });
  // The attempt may still land or show, so "absent" counts only if the look-up began after the time for that.
  const settledAt = entry.deadline + deadlineMargin + settlingTimeOf(tool);
  if (askedAt >= settledAt)
    return note('absent, by reconcile', { state: 'retrying', uncertain: false, failedLookups: 0 });
  const until = new Date(settledAt).toISOString();
  const message = `${tool.name} was not found, but may still have its effect until ${until}.`;
  if (isFinal && settledAt - askedAt > maxWaitAtEnd)
    return note('unknown', { state: 'unknown', reason: { code: 'unknown_outcome', message } });
  // It is looked up meanwhile, less and less often, since "happened" counts at once.
  const pause = Math.max((askedAt - entry.deadline + timeoutOf(tool)) / 2, 1_000);
  throw new RetryLater(message, Math.max(Math.min(pause, settledAt - Date.now()), 1));
}

/**
 * Records what a person said of an unknown outcome. Returns what is wrong with it, if it can't be used.
 * With `isFinal` nobody can be asked again, so a write that happened is recorded even with a result that is refused.
 */
export async function applyResolution(
  delivery: Delivery,
  resolution: AttemptResolution,
  { isFinal, needsOutput }: { isFinal?: boolean; needsOutput?: boolean },
): Promise<string | undefined> {
  const entry = await delivery.task.store.ledger.get(delivery.intent.requestId);
  // The resolution is about one attempt. A retry of this activity must not apply it to a later one.
  if (entry?.state !== 'unknown' || entry.attempts !== resolution.attempt) return undefined;
  // The event of a job may have come late, and then the job must not be started again.
  if (resolution.outcome === 'absent' && (await takeJobResult(delivery, entry)).state === 'done') return undefined;
  const audit = { type: 'tool_outcome', outcome: `${resolution.outcome}, by a person` } as const;
  if (resolution.outcome === 'happened') {
    if (needsOutput && resolution.output === undefined && !resolution.stored)
      return 'It is missing, and the plan uses it. Give it as "output", or give null if there is none.';
    const inspected = await delivery.inspect(
      resolution.stored ? await delivery.task.load(resolution.stored) : resolution.output,
    );
    if (inspected.reason && !isFinal) return inspected.reason.message;
    await recordResult(delivery, audit, inspected);
  } else if (resolution.outcome === 'absent') {
    // A stalled worker may still send the attempt, which nobody can know of before its deadline.
    const mayWait = isFinal ? entry.deadline - Date.now() <= maxWaitAtEnd : delivery.tool.delivery !== 'at-least-once';
    if (mayWait) retryAfterDeadline(entry);
    const fresh = { failures: 0, lost: 0, failedLookups: 0, wrong: false, uncertain: false, awaits: undefined };
    await record(delivery, audit, (latest) => ({
      ...latest,
      ...fresh,
      state: 'retrying',
      mayBeRunning: delivery.tool.delivery !== 'at-least-once',
    }));
  } else {
    await record(delivery, audit, (latest) => ({ ...latest, skipped: true }));
  }
  return undefined;
}
