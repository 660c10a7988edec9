import type { WorkflowExecutionDescription } from '@temporalio/client';
import { asText, clip } from '../core/json.js';
import type { TaskResult, TaskStatus } from '../core/task.js';
import { formatNumber } from './format.js';
import type { Snapshot, Stop } from './types.js';

const outputChars = 100_000;
const stops: Record<string, Stop['as']> = { TERMINATED: 'terminated', TIMED_OUT: 'timed out' };

export function snapshotOf(run: WorkflowExecutionDescription, status: TaskStatus, result?: TaskResult): Snapshot {
  const as = stops[run.status.name];
  return {
    id: run.workflowId,
    agent: `${run.memo?.agent ?? ''}`,
    goal: `${run.memo?.goal ?? ''}`,
    status,
    result: result && withShortOutput(result),
    stop: as && result && { as, at: run.closeTime?.getTime() ?? Date.now() },
  };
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
