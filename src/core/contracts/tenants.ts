import type { EraseResult } from '../tenants.js';

/** Times are milliseconds since the epoch, and `until` is the first one that is left out. */
export interface UsageFilter {
  principal?: string;
  agent?: string;
  since?: number;
  until?: number;
}

/** A root task or a sub-agent's, as the store knows it. */
export interface StoredTask {
  key: string;
  root: string;
  taskId: string;
  namespace: string;
  taskQueue: string;
  startedAt: number;
  /** It has recorded its ending. */
  closed: boolean;
}

/** The store's part of `erase`. Each input names the principal, by which `erase` finds the workflow that served it. */
export interface ErasureActivities {
  /** A page of the principal's tasks, which is empty at the end. */
  listStoredTasks(input: { principal: string; after?: Pick<StoredTask, 'startedAt' | 'key'> }): Promise<StoredTask[]>;
  /** Removes root tasks with their sub-agents. */
  eraseTasks(input: { principal: string; roots: string[] }): Promise<{ usedResources: boolean }>;
  /** Removes what belongs to the principal and to no task. It refuses while they have a task in `namespace`. */
  eraseRemainder(input: {
    principal: string;
    namespace: string;
  }): Promise<Pick<EraseResult, 'notes' | 'templates' | 'unreached'>>;
}
