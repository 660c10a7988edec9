import { randomUUID } from 'node:crypto';
import type { Value } from '../../core/contracts/common.js';
import { YnuoError } from '../../core/errors.js';
import type { EventBody } from '../../core/events.js';
import type { JsonObject } from '../../core/json.js';
import type { ApprovalContext } from '../../define/tools/rules.js';
import type { Tool, ToolContext } from '../../define/tools/tool.js';
import type { Claimed, ClaimOptions, LedgerEntry } from '../../platform/store/effects/ledger.js';
import { noteCall, progressReporter } from '../../runtime/current-run.js';
import { retryDuringOutage } from '../../runtime/retries.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { emitTelemetry } from '../../runtime/telemetry.js';
import { fileAccess } from '../attachments/attachments.js';
import { clipReason } from './attempt.js';
import { type Inspected, outputSchemaOf, saveOutput } from './results.js';

/** One intended read, write or undo, and how to judge its outcome. */
export interface Delivery {
  task: TaskContext;
  tool: Tool;
  /** As the tool gets them. */
  args: unknown;
  /** What the ledger holds before the first attempt. */
  intent: LedgerEntry;
  /** Who or what led to it. */
  decision: string;
  /** Kept from the first change that is saved, since masking asks the store. */
  maskedDecision?: string;
  inspect(returned: unknown): Promise<Inspected>;
  reconcile?(context: ToolContext): ReturnType<NonNullable<Tool['reconcile']>>;
}

export interface SendableDelivery extends Delivery {
  run(context: ToolContext): unknown;
  /** When its slot of a resource goes to another call. */
  slotUntil?: number;
  messagesSeen?: number;
  twins?: ClaimOptions['twins'];
  limits?: ClaimOptions['limits'];
}

export function callContext(
  task: TaskContext,
  { requestId, stepId }: Pick<LedgerEntry, 'requestId' | 'stepId'>,
): ApprovalContext {
  const { taskId, principal, context } = task.record;
  // Copies, because the record is shared by every call of the task.
  return { requestId, taskId, stepId, ...structuredClone({ principal, context }) };
}

export function toolContext(
  { task, intent }: Delivery,
  attempt: number,
  deadline: number,
  signal: AbortSignal,
): ToolContext {
  return {
    ...callContext(task, intent),
    signal,
    deadline,
    attempt,
    approvals: structuredClone(intent.approvals ?? []),
    ...fileAccess(task, signal),
    progress: progressReporter(task, intent.stepId),
    waitFor() {
      throw new YnuoError('invalid_tool', 'Only `run` can use waitFor.');
    },
  };
}

/** What an audit entry says beyond what the ledger's entry holds. */
export interface Audit {
  type: 'tool_call' | 'tool_result' | 'tool_outcome';
  outcome?: string;
  attempt?: number;
  durationMs?: number;
}

export function valueField(name: string, value: Value | undefined): JsonObject {
  if (!value) return {};
  return 'inline' in value ? { [name]: value.inline } : { [`${name}Ref`]: value.ref };
}

/** Saves a change of the call with its audit entry. Returns nothing where another attempt changed the call first. */
export function save(delivery: Delivery, entry: LedgerEntry, audit: Audit): Promise<LedgerEntry | undefined> {
  const { store, record } = delivery.task;
  return saveWith(delivery, entry, audit, (...change) => store.ledger.save(record, ...change));
}

export async function saveWith<Saved extends Claimed>(
  delivery: Delivery,
  entry: LedgerEntry,
  audit: Audit,
  write: (entry: LedgerEntry, event: EventBody, options: { durable: boolean }) => Promise<Saved>,
): Promise<Saved> {
  const { task, decision } = delivery;
  delivery.maskedDecision ??= await task.redactor.mask(decision);
  const { type, attempt = entry.attempts, ...details } = audit;
  const { requestId, tool, effect, stepId } = entry;
  const ended = type !== 'tool_call';
  const reason = entry.reason && clipReason(await task.redactor.mask(entry.reason));
  const error = ended && reason ? { error: reason.message } : undefined;
  const data = {
    requestId,
    tool,
    effect,
    attempt,
    ...(entry.item !== undefined && { item: entry.item }),
    principal: task.record.principal?.id ?? null,
    decision: delivery.maskedDecision,
    ...valueField('input', (entry.pinned ?? entry).args),
    ...(ended ? valueField('output', entry.output) : entry.origins && { origins: entry.origins }),
    ...(!ended && entry.approvals && { approvals: entry.approvals }),
    ...details,
    ...error,
  };
  const action = `${effect === 'undo' ? 'Undo of ' : ''}${tool}, attempt ${attempt}`;
  const message = ended ? `${action}: ${audit.outcome}${error ? `. ${error.error}` : ''}` : action;
  const event = { type, stepId, message, data };
  // A write that a local read feeds is claimed durably, which puts the read on the disk first.
  const durable = !delivery.tool.local || effect !== 'read';
  const saved = await write({ ...entry, reason }, event, { durable });
  if (!saved || 'kind' in saved) return saved;
  emitTelemetry(task.record, event);
  if (durable) noteCall(task.store, saved);
  return saved;
}

/**
 * Applies `change` to the call's latest ledger entry, and tries again if another attempt saved first.
 * It waits out an outage of the store, because giving up would turn a known outcome into an unknown one.
 * `lastSeen` skips the first read. If it is out of date, the save is refused and the entry is read.
 */
export async function record(
  delivery: Delivery,
  audit: Audit,
  change: (entry: LedgerEntry) => LedgerEntry | Promise<LedgerEntry>,
  lastSeen?: LedgerEntry,
): Promise<LedgerEntry> {
  const { task, intent } = delivery;
  const stamp = newStamp();
  return retryDuringOutage(task.store, task.signal, async () => {
    for (let seen = lastSeen; ; seen = undefined) {
      const current = seen ?? (await task.store.ledger.get(intent.requestId)) ?? intent;
      if (current.stamp === stamp) return current;
      const settled = current.state === 'done' || current.state === 'undone';
      const saved = await save(delivery, { ...(settled ? current : await change(current)), stamp }, audit);
      if (saved) return saved;
    }
  });
}

export function newStamp(): string {
  return randomUUID().slice(0, 8);
}

/** A write has happened even if its result is refused. A read with such a result has simply failed. */
export function recordResult(
  delivery: Delivery,
  audit: Audit,
  { reason, ...inspected }: Inspected,
  lastSeen?: LedgerEntry,
): Promise<LedgerEntry> {
  const change = async (entry: LedgerEntry): Promise<LedgerEntry> => ({
    ...entry,
    state: reason && entry.effect === 'read' ? 'failed' : 'done',
    ...(await saveOutput(delivery.task, inspected, entry)),
    outputSchema: outputSchemaOf(delivery.tool),
    reason,
    wrong: reason !== undefined,
    uncertain: false,
    awaits: undefined,
  });
  return record(delivery, audit, change, lastSeen);
}
