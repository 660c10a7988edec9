import type { Attributes } from '@opentelemetry/api';
import type { Value } from '../../core/contracts/values.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import { failureOf, inSpan, type SpanResult, valueAttribute } from '../../runtime/spans.js';
import { type Attempt, attemptFailureOf } from './attempt.js';
import type { Delivery } from './delivery.js';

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
