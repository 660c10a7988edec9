import type { AttemptResolution } from '../../core/contracts/calls.js';
import { type Delivery, record, recordResult } from './delivery.js';
import { takeJobResult } from './jobs.js';
import { maxWaitAtEnd, retryAfterDeadline } from './reconcile.js';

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
