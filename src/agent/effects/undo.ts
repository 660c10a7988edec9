import type { Write } from '../../core/contracts/calls.js';
import { digest } from '../../platform/digest.js';
import { type LedgerEntry, unsentCall } from '../../platform/store/ledger.js';
import { currentRun } from '../../runtime/current-run.js';
import { RetryLater } from '../../runtime/retry-later.js';
import type { Runtime, TaskContext } from '../../runtime/task-context.js';
import { emitTelemetry } from '../../runtime/telemetry.js';
import { deliver, recordLostAttempt } from './deliver.js';
import { reconcile } from './reconcile.js';
import { entryOf, recordedCall, writeOf } from './recorded-call.js';
import { isInDoubt } from './report.js';
import { inspectResult } from './results.js';

/** An ending task waits no longer than this to learn that a write is absent. */
const maxWait = 30_000;

export async function listUnknownWrites({ store, record }: TaskContext): Promise<Write[]> {
  return (await store.ledger.list(record.root, record.path, ['write'])).filter(isInDoubt).slice(0, 1_000).map(writeOf);
}

export async function settleWrite(
  runtime: Runtime,
  { requestId }: { requestId: string },
  signal: AbortSignal,
): Promise<void> {
  const { task, tool, entry, args } = await recordedCall(runtime, requestId, signal);
  const lookUp = tool.reconcile?.bind(tool, args);
  const inspect = (output: unknown) => inspectResult(tool, args, output);
  const delivery = { task, tool, intent: entry, decision: 'the end of the task', inspect, reconcile: lookUp };
  // Temporal doesn't retry a cancelled activity, so no further attempt has noted that its worker died.
  if (entry.state === 'sent') await recordLostAttempt(delivery, entry);
  if (!isInDoubt(entry) || !lookUp) return;
  try {
    await reconcile(delivery, entry);
  } catch (error) {
    if (!(error instanceof RetryLater) || (error.delay ?? 0) <= maxWait) throw error;
  }
}

export async function nextUndo(
  { store, record }: TaskContext,
  { before = Number.MAX_SAFE_INTEGER }: { before?: number },
): Promise<Write | null> {
  const entry = await store.ledger.lastWrite(record.root, before);
  return entry ? writeOf(entry) : null;
}

/** An undo is a write like any other: it has its own request ID, its tool's retries and its tool's delivery. */
export async function undoWrite(
  runtime: Runtime,
  { requestId, slotUntil }: { requestId: string; slotUntil?: number },
  signal: AbortSignal,
): Promise<{ kind: 'settled' | 'slot_expired' }> {
  const { task, tool, entry, args } = await recordedCall(runtime, requestId, signal);
  const { compensate } = tool;
  if (entry.state !== 'done' || task.agent.definition.rollback === false) return { kind: 'settled' };
  if (!compensate) {
    await recordUndo(task, requestId, {
      status: 'applied',
      problem: `${tool.name} has no \`compensate\`, so it could not be undone.`,
    });
    return { kind: 'settled' };
  }
  const output = structuredClone(await task.redactor.restore(entry.output ? await task.load(entry.output) : null));
  const { task: key, path, taskQueue, stepId, fingerprint, resource } = entry;
  const undo = await deliver({
    task,
    tool,
    slotUntil,
    decision: `rollback of ${requestId}`,
    intent: {
      ...unsentCall,
      task: key,
      path,
      taskQueue,
      stepId,
      fingerprint,
      resource,
      tool: tool.name,
      args: entry.args,
      effect: 'undo',
      requestId: digest(requestId, 'undo'),
      runId: currentRun().runId,
    },
    run: (context) => compensate.call(tool, args, output, context),
    inspect: async () => ({ output: null }),
  });
  if (undo === 'slot_expired') return { kind: 'slot_expired' };
  if (undo.state === 'done') await recordUndo(task, requestId);
  else if (undo.state === 'failed')
    await recordUndo(task, requestId, { status: 'undo_failed', problem: `Its undo failed: ${undo.reason?.message}` });
  else
    await recordUndo(task, requestId, {
      status: 'undo_failed',
      problem: `Its undo failed, and may or may not have had its effect: ${undo.reason?.message}`,
    });
  return { kind: 'settled' };
}

export function abandonUndo(
  task: TaskContext,
  { requestId, problem }: { requestId: string; problem: string },
): Promise<void> {
  return recordUndo(task, requestId, { status: 'undo_failed', problem });
}

/** Marks the write as undone, or with why it stays in force. */
async function recordUndo(task: TaskContext, requestId: string, undo?: LedgerEntry['undo']): Promise<void> {
  const entry = await entryOf(task.runtime, requestId);
  if (entry.state === 'undone' || (undo && undo.problem === entry.undo?.problem)) return;
  const event = {
    type: 'rollback' as const,
    stepId: entry.stepId,
    message: undo?.problem ?? `${entry.tool} was undone.`,
    data: { requestId, status: undo?.status ?? 'undone' },
  };
  const owner = (await task.store.tasks.get(entry.task)) ?? task.record;
  const saved = await task.store.ledger.save(owner, { ...entry, state: undo ? 'done' : 'undone', undo }, event);
  if (!saved) throw new RetryLater('Another attempt changed the call.');
  emitTelemetry(owner, { ...event, message: await task.redactor.mask(event.message) });
}
