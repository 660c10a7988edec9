// Sends one call, starting from the state that the ledger has for it. Retries are left to Temporal.

import type { Stopped } from '../../core/contracts/calls.js';
import { retriesOf, timeoutOf } from '../../define/tools/tool-policy.js';
import type { Contested, LedgerEntry } from '../../platform/store/effects/ledger.js';
import { currentActivity, currentAttempt } from '../../runtime/current-run.js';
import { noResult } from '../../runtime/rehearsal.js';
import { RetryLater } from '../../runtime/retries.js';
import { type Attempt, attempt, attemptFailureOf, traceAttempt } from './attempt.js';
import { claim } from './claim.js';
import { type Delivery, record, recordResult, type SendableDelivery, save, toolContext } from './delivery.js';
import { Job, recordJob } from './jobs.js';
import { reconcile, retryAfterDeadline } from './reconcile.js';
import { recordNoResult, runRehearsed } from './rehearsed-call.js';
import { repeatOutcome } from './replayed-call.js';

/** A call whose worker has died this often may be the cause, so it is not sent again. */
const maxLostAttempts = 5;

const runningHere = new Map<string, Promise<unknown>>();

function isOutOfAttempts(delivery: Delivery, entry: LedgerEntry): boolean {
  if (entry.wrong || entry.failures > retriesOf(delivery.tool) || entry.lost >= maxLostAttempts) return true;
  return entry.failures > 0 && timeLeft(delivery, entry) <= 0;
}

/** A task waits for its writes, so one that has certainly not happened must not be retried past the task's deadline. */
function timeLeft({ task }: Delivery, { effect, uncertain }: LedgerEntry): number {
  const { deadline } = task.record;
  return deadline === undefined || effect !== 'write' || uncertain ? Number.POSITIVE_INFINITY : deadline - task.now();
}

/**
 * Ends with the call done, failed or unknown. Throws `RetryLater` where another attempt is due.
 * `isNew` skips the first read of the ledger. That is safe: if another worker has sent the call, the claim is refused.
 */
export async function deliver(delivery: SendableDelivery, isNew = false): Promise<LedgerEntry | Stopped | Contested> {
  const { task, tool } = delivery;
  let entry = isNew ? delivery.intent : await current(delivery);
  entry = await doubtIfRestored(delivery, entry);
  while (entry.state === 'sent' || entry.state === 'retrying') {
    if (entry.state === 'sent') {
      entry = (await recordLostAttempt(delivery, entry)) ?? (await current(delivery));
    } else if (entry.uncertain && (tool.delivery !== 'at-least-once' || isOutOfAttempts(delivery, entry))) {
      entry = await reconcile(delivery, entry);
    } else if (isOutOfAttempts(delivery, entry)) {
      entry =
        (await save(delivery, { ...entry, state: 'failed' }, { type: 'tool_outcome', outcome: 'given up' })) ??
        (await current(delivery));
    } else {
      if (entry.mayBeRunning) retryAfterDeadline(entry);
      task.signal.throwIfAborted();
      const deadline = Date.now() + timeoutOf(tool);
      if (deadline > (delivery.slotUntil ?? deadline)) return { kind: 'slot_expired' };
      const claimed = await claim(delivery, entry, deadline);
      if ('kind' in claimed) return claimed;
      const sending = traceAttempt(delivery, claimed, () => send(delivery, claimed));
      runningHere.set(claimed.requestId, sending);
      entry = await sending.finally(() => runningHere.delete(claimed.requestId));
    }
  }
  return entry;
}

/**
 * Finds out what became of a write without sending it again. Ends with it done, unknown, or certainly absent.
 * With `isFinal` nobody will be asked, so one that can't be looked up just stays in doubt.
 */
export async function settle(delivery: Delivery, { isFinal = false } = {}): Promise<LedgerEntry> {
  const { task, intent } = delivery;
  // After a stall, Temporal may have given up on an attempt that is still running in this process.
  await runningHere.get(intent.requestId)?.catch(() => {});
  for (;;) {
    const entry = (await task.store.ledger.get(intent.requestId)) ?? intent;
    if (entry.state === 'sent') await recordLostAttempt(delivery, entry);
    else if (entry.state === 'retrying' && entry.uncertain && (delivery.reconcile || !isFinal))
      await reconcile(delivery, entry, { isFinal });
    else {
      if (entry.state === 'retrying' && entry.mayBeRunning) retryAfterDeadline(entry);
      return entry;
    }
  }
}

/** The call's ledger entry. After a workflow reset, a read or a failed write starts over, and any other write does not. */
async function current({ task, intent }: Delivery): Promise<LedgerEntry> {
  const entry = await task.store.ledger.get(intent.requestId);
  if (!entry) return intent;
  const afresh =
    entry.runId !== intent.runId && (entry.state === 'failed' || (entry.state === 'done' && entry.effect === 'read'));
  if (afresh) return { ...intent, version: entry.version, attempts: entry.attempts };
  // Nothing has happened yet, and the tool may have turned out to be a read, as when its MCP server has come up.
  return entry.state === 'retrying' && !entry.uncertain ? { ...entry, effect: intent.effect } : entry;
}

/**
 * An attempt that vanished and left no claim has sent nothing, unless its claim went with a restore. Nothing in the store
 * could show that, so it is assumed wherever the store may have been replaced since.
 */
async function doubtIfRestored(delivery: Delivery, entry: LedgerEntry): Promise<LedgerEntry> {
  const { vanishedAfter } = currentAttempt();
  if (vanishedAfter === undefined || entry.state !== 'retrying') return entry;
  const replacedAt = await delivery.task.store.replacedAt();
  if (replacedAt <= Math.max(vanishedAfter, entry.doubtedAt ?? 0)) return entry;
  const deadline = replacedAt + timeoutOf(delivery.tool);
  const message = 'Its worker died or stalled, and the store may have been restored from a backup since.';
  const change = { uncertain: true, doubtedAt: replacedAt, deadline, reason: { code: 'worker_lost', message } };
  const doubted = { ...entry, ...change, attempts: entry.attempts + 1 };
  return (await save(delivery, doubted, { type: 'tool_outcome', outcome: 'in doubt' })) ?? current(delivery);
}

function recordLostAttempt(delivery: Delivery, entry: LedgerEntry): Promise<LedgerEntry | undefined> {
  // On a stalled worker the attempt may still be using the resource.
  const ended = {
    ...entry,
    state: 'retrying',
    uncertain: entry.effect !== 'read',
    mayBeRunning: entry.resource !== undefined,
  } as const;
  if (currentActivity()?.wasTakenOver && Date.now() >= entry.deadline) {
    const message = `It did not answer within ${timeoutOf(delivery.tool)} ms, and its worker's event loop is blocked.`;
    const timedOut = { ...ended, failures: entry.failures + 1, reason: { code: 'tool_timeout', message } };
    return save(delivery, timedOut, { type: 'tool_result', outcome: 'timeout' });
  }
  const lost = entry.lost + 1;
  const message = `Its worker died or stalled during the call${lost > 1 ? `, ${lost} times` : ''}.`;
  const reason = { code: 'worker_lost', message };
  return save(delivery, { ...ended, lost, reason }, { type: 'tool_result', outcome: 'lost' });
}

async function send(delivery: SendableDelivery, claimed: LedgerEntry): Promise<LedgerEntry> {
  const { task, tool } = delivery;
  const { attempts, deadline, effect } = claimed;
  const { rehearsal } = task;
  const repeated = rehearsal?.playback && (await repeatOutcome(delivery, rehearsal.playback, claimed));
  if (repeated) return repeated;
  const startedAt = Date.now();
  const audit = (outcome: string) =>
    ({ type: 'tool_result', outcome, attempt: attempts, durationMs: Date.now() - startedAt }) as const;
  let job: Job | undefined;
  const waitFor = (...given: ConstructorParameters<typeof Job>): never => {
    job = new Job(...given);
    return job as never;
  };
  const succeed = async (returned: unknown, outcome: string): Promise<LedgerEntry> => {
    if (returned === noResult) return recordNoResult(delivery, claimed);
    if (job && returned === job) return recordJob(delivery, audit('pending'), job);
    const inspected = await delivery.inspect(returned);
    // The job has only begun, so whatever else came back is not its result.
    if (job)
      inspected.reason = { code: 'invalid_result', message: `${tool.name} must return what context.waitFor gives.` };
    return recordResult(delivery, audit(inspected.reason ? 'refused' : outcome), inspected, claimed);
  };

  const run = (signal: AbortSignal): unknown => {
    // A worker that was frozen since its claim must not send what another may have sent by now.
    if (Date.now() >= deadline) throw new Error('Its worker stalled until the deadline had passed.');
    const context = { ...toolContext(delivery, attempts, deadline, signal), ...(effect !== 'undo' && { waitFor }) };
    return rehearsal ? runRehearsed(delivery, rehearsal, context) : delivery.run(context);
  };
  const made = await attempt(run, {
    tool: tool.name,
    deadline,
    cancellation: task.signal,
    awaitOutcome: effect !== 'read',
  });
  if (made.ended === 'returned') return succeed(made.value, 'ok');
  if ('late' in made && effect !== 'read')
    void recordLateSuccess(made.late, (value) => succeed(value, 'ok after its timeout'));

  const { reason, wrong, harmless, retryAfter } = attemptFailureOf(made, timeoutOf(tool));
  const cancelled = task.signal.aborted;
  const entry = await record(
    delivery,
    audit(cancelled ? 'cancelled' : made.ended === 'timeout' ? 'timeout' : 'error'),
    (latest) => {
      if (latest.attempts !== attempts || latest.state !== 'sent') return latest;
      const uncertain = latest.uncertain || (effect !== 'read' && !harmless);
      const failed = {
        ...latest,
        reason,
        uncertain,
        wrong: wrong && !cancelled,
        failures: latest.failures + (cancelled ? 0 : 1),
      };
      return { ...failed, state: isOutOfAttempts(delivery, failed) && !uncertain ? 'failed' : 'retrying' };
    },
  );
  if (entry.state === 'done') return entry;
  task.signal.throwIfAborted();
  if (entry.attempts === attempts && isOutOfAttempts(delivery, entry)) return entry;
  const backoff = Math.min(500 * 2 ** (entry.failures - 1), 30_000);
  const delay = retryAfter !== undefined && retryAfter > 0 ? retryAfter : backoff;
  throw new RetryLater(`${tool.name}: ${entry.reason?.message}`, Math.min(delay, timeLeft(delivery, entry) + 100));
}

/** Records a write that succeeds after its timeout. If that fails, the outcome stays unknown, which is safe. */
async function recordLateSuccess(late: Promise<Attempt>, note: (value: unknown) => Promise<unknown>): Promise<void> {
  const ended = await late;
  if (ended.ended === 'returned') await note(ended.value).catch(() => {});
}
