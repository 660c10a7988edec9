import type { Ending } from './contracts/common.js';
import type { Effect, TaskResult } from './task.js';

/** The result of a task of which nothing is known but how it ended. */
export function bareResult(taskId: string, { status, reason }: Ending): TaskResult {
  return { taskId, status, reason, steps: [], effects: [], usage: { modelCalls: 0, inputTokens: 0, outputTokens: 0 } };
}

/** The ledger may yet learn more of such a write, even after its task has ended. */
export function isUnsettled({ status }: Effect): boolean {
  return status === 'unknown' || status === 'undo_failed';
}
