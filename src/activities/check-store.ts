// A store that was restored from a backup lacks what came after it. So a workflow hands each activity the marks of its
// latest receipts, and the activity looks for them before it does anything.

import type { Context } from '@temporalio/activity';
import { recoverLostWrites, restoredError, restoredKey } from '../agent/effects/lost-writes.js';
import { activityType } from '../core/contracts/activities.js';
import type { CallRequest } from '../core/contracts/calls.js';
import type { Receipt, Stored } from '../core/machine/machine.js';
import { describeOutage, isOutage } from '../platform/store/database/outage.js';
import { attempts, currentAttempt } from '../runtime/current-run.js';
import { RetryLater } from '../runtime/retries.js';
import type { Runtime } from '../runtime/task-context.js';
import { FailedResult } from './failed-result.js';

/** A failed attempt's last heartbeat. Temporal gives it to the next. */
interface Handover {
  receipt?: Receipt;
  /** This attempt and all before it have said what they stored. */
  accountedFor?: number;
}

/** Runs an activity of a task, unless the store has lost part of that task. */
export async function withReceipt<Input, Result>(
  context: Context,
  open: () => Promise<Runtime>,
  given: Input,
  run: (runtime: Runtime, input: Input) => Promise<Result>,
): Promise<{ result: Result; receipt?: Receipt }> {
  const { info } = context;
  const { stored, ...input } = given as Input & Partial<CallRequest> & { stored?: Stored };
  const writes = input.policy?.write || info.activityType === activityType('undoWrite');
  const { receipt = {}, accountedFor = 0 }: Handover = info.heartbeatDetails ?? {};
  const hasVanished = writes && accountedFor < info.attempt - 1;
  attempts.set(context, { receipt, vanishedAfter: hasVanished ? info.scheduledTimestampMs : undefined });
  let runtime: Runtime | undefined;
  try {
    runtime = await open();
    if (stored) await checkStore(runtime, input as CallRequest, stored);
    const result = await run(runtime, input as Input);
    return receipt.mark ? { result, receipt } : { result };
  } catch (error) {
    if (error instanceof FailedResult) error.details?.push(receipt);
    else if (writes && !info.isLocal)
      context.heartbeat({ receipt, accountedFor: hasVanished ? 0 : info.attempt } satisfies Handover);
    if (!isOutage(error)) throw error;
    const { code, message } = runtime?.store.noteOutage(error) ?? describeOutage('', error);
    throw new RetryLater(message, undefined, code);
  }
}

async function checkStore(runtime: Runtime, input: CallRequest, stored: Stored): Promise<void> {
  const { root = input.task, marks, isEnding } = stored;
  const { store } = runtime;
  // A mark of another store says nothing of this one, whose worker will leave the activity to others.
  const keys = [...marks, currentAttempt().receipt.mark].flatMap((mark) => mark?.split(`:${store.id}:`)[1] ?? []);
  const found = await Promise.all([restoredKey, ...keys].map((key) => store.events.has(root, key)));
  const [isKnown, isBehind] = [found.shift(), found.includes(false)];
  if (isBehind || (isKnown && !isEnding)) await recoverLostWrites(runtime, root, input);
  // What it would decide or send could rest on a value, a message or a placeholder that is gone.
  if ((isBehind || isKnown) && !isEnding) throw restoredError();
}
