import type { TaskRequest, TaskResult, Wait } from '../task.js';
import type { ForTask } from './common.js';

/** A task that never began has no record, so its request says whose it was. */
export type EndedTask = Partial<ForTask> &
  Pick<TaskRequest, 'agent' | 'principal' | 'context'> & { result: TaskResult };

export interface HookActivities {
  /** Returns false where the agent has no `onWaiting`. */
  onWaiting(input: ForTask & { wait: Wait }): Promise<boolean>;
  onEnd(input: EndedTask & { firstRunId: string; dryRun?: boolean }): Promise<void>;
}
