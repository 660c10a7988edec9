import type { Ending } from './contracts/common.js';
import type { TaskResult } from './task.js';

/** The result of a task of which nothing is known but how it ended. */
export function bareResult(taskId: string, { status, reason }: Ending): TaskResult {
  return { taskId, status, reason, steps: [], effects: [], usage: { modelCalls: 0, inputTokens: 0, outputTokens: 0 } };
}
