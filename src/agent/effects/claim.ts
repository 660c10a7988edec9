import type { Stopped } from '../../core/contracts/calls.js';
import { settlingTimeOf, timeoutOf } from '../../define/tools/tool-policy.js';
import { isOutage } from '../../platform/store/database/outage.js';
import { awaitObstacles } from '../../platform/store/effects/halts.js';
import type { Contested, LedgerEntry } from '../../platform/store/effects/ledger.js';
import type { Limit, Share } from '../../platform/store/effects/reservations.js';
import { RetryLater } from '../../runtime/retries.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { newStamp, record, type SendableDelivery, saveWith } from './delivery.js';
import { haltTargetOf } from './gate/passage.js';

/** A claim that took this long, and half of the call's time too, was held up by the store. */
const slowClaim = 1_000;
const busyDelay = 250;

/** Claims the next attempt before it is sent, so that a crash leaves a trace and no two workers send the same one. */
export async function claim(
  delivery: SendableDelivery,
  entry: LedgerEntry,
  deadline: number,
): Promise<LedgerEntry | Stopped | Contested> {
  const { task, tool, intent, twins, limits = [] } = delivery;
  const { ledger } = task.store;
  const stoppable = entry.effect === 'write';
  // A write that has been claimed once is settled as usual, whatever the user has written since.
  const messagesSeen = entry.attempts === 0 ? delivery.messagesSeen : undefined;
  const haltTarget = entry.effect === 'read' || task.isDryRun ? undefined : await haltTargetOf(task, tool);
  const shares = task.isDryRun ? undefined : sharesOf(entry, limits);
  const playback = task.rehearsal?.playback;
  const rehearsed = { batch: task.record.dryRun, now: playback?.claimedAt(entry.requestId) ?? playback?.now() };
  const stamp = newStamp();
  const attempts = entry.attempts + 1;
  const lateAt = Date.now() + Math.max(slowClaim, timeoutOf(tool) / 2);
  try {
    const claimed = await saveWith(
      delivery,
      {
        ...entry,
        state: 'sent',
        attempts,
        deadline,
        settles: entry.effect === 'write' ? settlingTimeOf(tool) : undefined,
        runId: intent.runId,
        approved: intent.approved,
        approvals: intent.approvals,
        shares,
        resource: intent.resource,
        mayBeRunning: false,
        stamp,
      },
      { type: 'tool_call' },
      (sent, event, options) =>
        ledger.claim(task.record, sent, event, {
          ...options,
          ...rehearsed,
          stoppable,
          messagesSeen,
          twins,
          haltTarget,
          limits,
        }),
    );
    if (!claimed) throw new RetryLater(`Another worker is calling ${tool.name}.`);
    if ('kind' in claimed && claimed.kind === 'busy')
      throw new RetryLater(`${tool.name} waits for other calls to end.`, busyDelay);
    if ('kind' in claimed || Date.now() < lateAt) return claimed;
  } catch (error) {
    if (!isOutage(error)) throw error;
  }
  // The claim may stand although nothing was sent. Left there, it would pass for a write of unknown outcome.
  await record(delivery, { type: 'tool_outcome', outcome: 'not sent', attempt: attempts }, (latest) =>
    latest.stamp === stamp && latest.state === 'sent' ? { ...entry, shares, version: latest.version } : latest,
  );
  throw new RetryLater(`The store held up the call of ${tool.name}, which was not sent.`);
}

/** An attempt that is in doubt keeps what it has reserved, even where a deploy has dropped the rule since. */
function sharesOf({ shares = [], uncertain }: LedgerEntry, limits: Limit[]): Share[] | undefined {
  const kept = uncertain ? shares.filter(({ scope }) => !limits.some((limit) => limit.scope === scope)) : [];
  const all = [...kept, ...limits.map(({ scope, amount, cap, label }) => ({ scope, amount, cap, label }))];
  return all.length > 0 ? all : undefined;
}

export async function checkObstacles(task: TaskContext, { obstacles }: { obstacles: string[] }): Promise<string[]> {
  return awaitObstacles(task.store.db, await task.rootRecord(), obstacles);
}

export function holdWrites({ store, record }: TaskContext, { held, at }: { held: boolean; at: number }): Promise<void> {
  return store.ledger.hold(record, held, at);
}
