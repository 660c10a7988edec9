import type { AttemptResolution, UndoReply, Write } from '../../core/contracts/calls.js';
import type { EventBody } from '../../core/events.js';
import type { Tool } from '../../define/tools/tool.js';
import { digest } from '../../platform/digest.js';
import { effectOf, madeByAnother } from '../../platform/store/effects/effects.js';
import { isInDoubt, type LedgerEntry, unsentCall } from '../../platform/store/effects/ledger.js';
import { currentRun, noteCall } from '../../runtime/current-run.js';
import { RetryLater } from '../../runtime/retries.js';
import type { Runtime, TaskContext } from '../../runtime/task-context.js';
import { emitTelemetry } from '../../runtime/telemetry.js';
import { deliver, settle } from './deliver.js';
import { takeJobResult } from './jobs.js';
import { applyResolution, maxWaitAtEnd, reconcile } from './reconcile.js';
import { deliveryOf, entryOf, recordedCall, recordedOutput, writeOf } from './recorded-call.js';

export async function listUnknownWrites({ store, record }: TaskContext): Promise<Write[]> {
  // A stalled worker may still have an attempt that Temporal has given up on, and must not send it behind the rollback.
  await store.ledger.hold(record, true, Date.now());
  const unfinished = await store.ledger.list(record.root, record.path, ['write'], ['sent', 'unknown', 'retrying']);
  return unfinished.filter(isInDoubt).slice(0, 1_000).map(writeOf);
}

export async function settleWrite(
  runtime: Runtime,
  { requestId, resolution }: { requestId: string; resolution?: AttemptResolution },
  signal: AbortSignal,
): Promise<void> {
  if ((await entryOf(runtime, requestId)).argsLost) return;
  const { task, tool, entry, args } = await recordedCall(runtime, requestId, signal);
  const delivery = deliveryOf(task, tool, { intent: entry, args, decision: 'the end of the task' });
  if (resolution) return void (await applyResolution(delivery, resolution, { isFinal: true }));
  if (entry.awaits && (await takeJobResult(delivery, entry)).state === 'done') return;
  try {
    // The other side may know by now what it didn't when the call was last looked up.
    await (entry.state === 'unknown' && delivery.reconcile
      ? reconcile(delivery, entry, { isFinal: true })
      : settle(delivery, { isFinal: true }));
  } catch (error) {
    if (!(error instanceof RetryLater) || (error.delay ?? 0) <= maxWaitAtEnd) throw error;
  }
}

/** Its place in the log, which is also the order of writes. */
export async function findLastQuestion({ store, record }: TaskContext): Promise<number> {
  let last = 0;
  for await (const { data, position } of store.events.all(record.root, { types: ['waiting'] }))
    if (data.kind === 'question') last = position;
  return last;
}

export async function nextUndo(
  task: TaskContext,
  { before = Number.MAX_SAFE_INTEGER, after = Number.MAX_SAFE_INTEGER }: { before?: number; after?: number },
): Promise<Write | null> {
  const { store, record, agent } = task;
  if (agent.definition.rollback === false) return null;
  const entry = await store.ledger.nextWrite(record.root, { before, after });
  if (!entry) return null;
  const tool = entry.task === record.key ? agent.tools.get(entry.tool) : undefined;
  const { item, args } = effectOf(entry) ?? {};
  return { ...writeOf(entry), item, args, problem: tool && whyNotUndone(task, tool, entry) };
}

/** An undo is a write like any other: it has its own request ID, its tool's retries and its tool's delivery. */
export async function undoWrite(
  runtime: Runtime,
  { requestId, slotUntil }: { requestId: string; slotUntil?: number },
  signal: AbortSignal,
): Promise<UndoReply> {
  const { task, tool, entry, args } = await recordedCall(runtime, requestId, signal);
  const { compensate } = tool;
  if (entry.state !== 'done') return { kind: 'settled' };
  const problem = whyNotUndone(task, tool, entry);
  if (problem || !compensate) {
    await recordUndo(task, requestId, { status: 'applied', problem: problem as string });
    return { kind: 'settled', problem };
  }
  const output = await recordedOutput(task, entry);
  const { task: key, path, taskQueue, stepId, fingerprint, resource } = entry;
  const undo = await deliver({
    task,
    tool,
    args,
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
      item: entry.item,
      args: entry.args,
      pinned: entry.pinned,
      effect: 'undo',
      undoes: entry.shares && requestId,
      requestId: digest(requestId, 'undo'),
      runId: currentRun().runId,
    },
    run: (context) => compensate.call(tool, args, output, context),
    inspect: async () => ({ output: { json: null, types: [] } }),
  });
  if ('kind' in undo) {
    if (undo.kind !== 'contested') return undo.kind === 'blocked' ? undo : { kind: 'slot_expired' };
    const problem = 'It stays, because another task has taken its result.';
    await recordUndo(task, requestId, { status: 'applied', problem });
    return { kind: 'settled', problem };
  }
  const doubt = undo.state === 'failed' ? '' : ', and may or may not have had its effect';
  const failure = undo.state === 'done' ? undefined : `Its undo failed${doubt}: ${undo.reason?.message}`;
  await recordUndo(task, requestId, failure === undefined ? undefined : { status: 'undo_failed', problem: failure });
  return { kind: 'settled', problem: failure, failed: failure === undefined ? undefined : true };
}

function whyNotUndone({ agent }: TaskContext, tool: Tool, { outputLost, tookFrom }: LedgerEntry): string | undefined {
  if (tookFrom) return madeByAnother;
  if (agent.definition.rollback === false) return `The agent ${agent.definition.name} has \`rollback: false\`.`;
  if (!tool.compensate) return `${tool.name} has no \`compensate\`, so it could not be undone.`;
  const needsOutput = tool.compensate.length > 1;
  return outputLost && needsOutput
    ? `The result of ${tool.name} could not be stored, and its undo needs it.`
    : undefined;
}

export function abandonUndo(
  task: TaskContext,
  { requestId, problem, isKept }: { requestId: string; problem: string; isKept?: boolean },
): Promise<void> {
  return recordUndo(task, requestId, { status: isKept ? 'applied' : 'undo_failed', problem });
}

/** Marks the write as undone, or with why it stays in force. */
async function recordUndo(task: TaskContext, requestId: string, undo?: LedgerEntry['undo']): Promise<void> {
  const entry = await entryOf(task.runtime, requestId);
  if (entry.state === 'undone' || (undo && undo.problem === entry.undo?.problem)) return;
  const event: EventBody = {
    type: 'rollback',
    stepId: entry.stepId,
    message: undo?.problem ?? `${entry.tool} was undone.`,
    data: { requestId, status: undo?.status ?? 'undone' },
  };
  const owner = (await task.store.tasks.get(entry.task)) ?? task.record;
  const saved = await task.store.ledger.save(owner, { ...entry, state: undo ? 'done' : 'undone', undo }, event);
  if (!saved) throw new RetryLater('Another attempt changed the call.');
  noteCall(task.store, saved);
  emitTelemetry(owner, { ...event, message: await task.redactor.mask(event.message) });
}
