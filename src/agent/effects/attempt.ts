import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Attributes } from '@opentelemetry/api';
import type { Value } from '../../core/contracts/common.js';
import { isToolError, messageOf, type Reason } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { quote } from '../../core/suggest.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { runAs } from '../../platform/user-code.js';
import { currentActivity } from '../../runtime/current-run.js';
import { failureOf, inSpan, type SpanResult, valueAttribute } from '../../runtime/tracing/spans.js';
import type { Delivery } from './delivery.js';

/** How one run of a user's function ended. */
export type Attempt<T = unknown> =
  | { ended: 'returned'; value: T }
  | { ended: 'threw'; error: unknown }
  /** It was given up on, and may yet end: `late` tells how. */
  | { ended: 'timeout' | 'cancelled'; late: Promise<Attempt<T>> };

export interface AttemptOptions {
  /** The tool's name, for the log of an error that the function leaves behind. */
  tool: string;
  deadline: number;
  cancellation: AbortSignal;
  /** After a cancellation, wait until the deadline for the function to end, because its outcome matters. */
  awaitOutcome: boolean;
}

/** The longest delay that a Node timer takes. */
const maxTimer = 2 ** 31 - 1;

/** Runs a user's function until its deadline, whether or not it heeds its signal. */
export async function attempt<T>(
  run: (signal: AbortSignal) => T | Promise<T>,
  { tool, deadline, cancellation, awaitOutcome }: AttemptOptions,
): Promise<Attempt<T>> {
  // A transaction on SQLite ends within its turn. A tool that blocked in one would keep the store from every worker.
  await nextTurn();
  const name = `the tool ${quote(tool)}`;
  const controller = new AbortController();
  // The signal's listeners are the tool's code too.
  const abort = (reason: DOMException): void => runAs(name, () => controller.abort(reason));
  let stopWaiting: (ended: 'timeout' | 'cancelled') => void = () => {};
  const stopped = new Promise<'timeout' | 'cancelled'>((resolve) => {
    stopWaiting = resolve;
  });
  const timer = setTimeout(
    () => {
      stopWaiting('timeout');
      abort(new DOMException('The call ran past its timeout.', 'TimeoutError'));
    },
    Math.min(deadline - Date.now(), maxTimer),
  );
  const cancel = (): void => {
    // A worker that drains waits for a write, because stopping one could leave its outcome unknown.
    if (awaitOutcome && messageOf(cancellation.reason) === 'WORKER_SHUTDOWN') return;
    if (!awaitOutcome) stopWaiting('cancelled');
    abort(new DOMException('The call was cancelled.', 'AbortError'));
  };
  cancellation.addEventListener('abort', cancel);
  if (cancellation.aborted) cancel();
  const withdrawDeadline = currentActivity()?.announceDeadline(deadline);
  const outcome = runAs(name, async () => run(controller.signal)).then(
    (value): Attempt<T> => ({ ended: 'returned', value }),
    (error): Attempt<T> => ({ ended: 'threw', error }),
  );
  try {
    const first = await Promise.race([stopped, outcome]);
    return typeof first === 'string' ? { ended: first, late: outcome } : first;
  } finally {
    clearTimeout(timer);
    withdrawDeadline?.();
    cancellation.removeEventListener('abort', cancel);
  }
}

export interface AttemptFailure {
  reason: Reason;
  /** The same call would fail again. */
  wrong: boolean;
  /** The tool has said that nothing happened. */
  harmless: boolean;
  retryAfter?: number;
}

export function attemptFailureOf(failed: Exclude<Attempt, { ended: 'returned' }>, timeout: number): AttemptFailure {
  if (failed.ended !== 'threw') {
    const message = failed.ended === 'timeout' ? `It did not answer within ${timeout} ms.` : 'It was cancelled.';
    return { reason: { code: 'tool_timeout', message }, wrong: false, harmless: false };
  }
  const { error } = failed;
  const reason = { code: 'tool_failed', message: messageOf(error) };
  if (!isToolError(error)) return { reason, wrong: false, harmless: false };
  return { reason, wrong: !error.retryable, harmless: true, retryAfter: error.retryAfter };
}

/** Cut only after masking, which could miss half a secret. */
export function clipReason({ code, message }: Reason): Reason {
  return { code, message: clip(message, 1_500) };
}

function toolSpan({ tool }: Delivery, entry: LedgerEntry, method: string): { name: string; attributes: Attributes } {
  return {
    name: `execute_tool ${tool.name}`,
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': tool.name,
      'gen_ai.tool.type': 'function',
      'gen_ai.tool.call.id': entry.requestId,
      'ynuo.step.id': entry.stepId,
      'ynuo.tool.function': method,
      'ynuo.tool.effect': entry.effect,
      'ynuo.tool.attempt': entry.attempts,
    },
  };
}

/** From the ledger, since the values that the tool itself sees and returns are not masked. */
async function contentOf({ task }: Delivery, entry: LedgerEntry, output?: Value): Promise<Attributes> {
  const text = async (value: Value): Promise<string> =>
    valueAttribute(await task.redactor.mask(await task.load(value)));
  return {
    'gen_ai.tool.call.arguments': await text((entry.pinned ?? entry).args),
    'gen_ai.tool.call.result': output && (await text(output)),
  };
}

/** One span for one attempt at a call or an undo, until its outcome is in the ledger. */
export function traceAttempt<T>(delivery: Delivery, claimed: LedgerEntry, send: () => Promise<T>): Promise<T> {
  const { task } = delivery;
  const start = () => toolSpan(delivery, claimed, claimed.effect === 'undo' ? 'compensate' : 'run');
  const end = async (outcome: PromiseSettledResult<T>): Promise<SpanResult> => {
    const entry = (await task.store.ledger.get(claimed.requestId)) ?? claimed;
    const thrown = outcome.status === 'rejected' ? failureOf(outcome.reason, task.signal) : undefined;
    // Until this attempt's outcome is recorded, the entry's reason is an earlier attempt's.
    const isRecorded = entry.state === 'done' || (entry.state !== 'sent' && !task.signal.aborted);
    return { failure: isRecorded ? entry.reason : thrown, content: () => contentOf(delivery, entry, entry.output) };
  };
  return inSpan(task, { start, end }, send);
}

export function traceLookUp<T extends { outcome: string }>(
  delivery: Delivery,
  entry: LedgerEntry,
  timeout: number,
  lookUp: () => Promise<Attempt<T>>,
): Promise<Attempt<T>> {
  const start = () => toolSpan(delivery, entry, 'reconcile');
  const end = (outcome: PromiseSettledResult<Attempt<T>>): SpanResult => {
    const content = (): Promise<Attributes> => contentOf(delivery, entry);
    if (outcome.status === 'rejected') return { failure: failureOf(outcome.reason), content };
    const asked = outcome.value;
    if (asked.ended !== 'returned') return { failure: attemptFailureOf(asked, timeout).reason, content };
    const found = ['happened', 'absent'].find((word) => word === asked.value?.outcome) ?? 'unknown';
    return { attributes: { 'ynuo.tool.outcome': found }, content };
  };
  return inSpan(delivery.task, { start, end }, lookUp);
}
