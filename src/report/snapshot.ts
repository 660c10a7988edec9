import { asText, clip } from '../core/json.js';
import type { TaskResult, TaskStatus } from '../core/task.js';
import { formatNumber } from './format.js';
import type { Snapshot, Stop, Writes } from './types.js';

const outputChars = 100_000;
const stops: Record<string, Stop['as']> = { terminated: 'terminated', timed_out: 'timed out' };

/** `ledger` is what the record's `readResult` gives for a task that is still open. */
export function snapshotOf(
  id: string,
  { agent = '', goal = '', startedAt, endedAt }: { agent?: string; goal?: string; startedAt?: Date; endedAt?: Date },
  status: TaskStatus,
  result?: TaskResult,
  ledger?: Writes | null,
): Snapshot {
  const as = stops[result?.reason?.code ?? ''];
  const stop = as && { as, at: endedAt?.getTime() ?? 0 };
  const writes = ledger ? pickWrites(ledger) : undefined;
  return {
    id,
    agent,
    goal,
    status,
    startedAt: startedAt?.getTime(),
    result: result && withShortOutput(result),
    writes,
    stop,
  };
}

export function pickWrites({ effects, effectsOmitted, notRehearsed }: Writes): Writes {
  return { effects, effectsOmitted, notRehearsed };
}

function withShortOutput(result: TaskResult): TaskResult {
  const text = asText(result.output);
  if (text.length <= outputChars) return result;
  return { ...result, output: `${clip(text, outputChars)}\n(${formatNumber(text.length)} characters in all)` };
}

/** `uiUrl` is the front page of the Temporal UI. */
export function uiLinkTo(
  { uiUrl, namespace }: { uiUrl?: string; namespace: string },
  taskId: string,
): string | undefined {
  return uiUrl && `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(taskId)}`;
}
