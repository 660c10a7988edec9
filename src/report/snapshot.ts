import { asText, clip } from '../core/json.js';
import type { TaskResult, TaskStatus } from '../core/task.js';
import { formatNumber } from './format.js';
import type { Snapshot, Stop } from './types.js';

const outputChars = 100_000;
const stops: Record<string, Stop['as']> = { terminated: 'terminated', timed_out: 'timed out' };

export function snapshotOf(
  id: string,
  { agent = '', goal = '', endedAt }: { agent?: string; goal?: string; endedAt?: Date },
  status: TaskStatus,
  result?: TaskResult,
): Snapshot {
  const as = stops[result?.reason?.code ?? ''];
  const stop = as && { as, at: endedAt?.getTime() ?? 0 };
  return { id, agent, goal, status, result: result && withShortOutput(result), stop };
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
