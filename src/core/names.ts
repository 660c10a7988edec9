// The names by which clients in any language know a task.
export const defaultTaskQueue = 'ynuo';
export const taskWorkflowType = 'agentTask';
export const serveWorkflowType = 'ynuoServe';
export const resourceWorkflowType = 'ynuoResource';

/**
 * The longest name that is used as it is in a workflow's ID. Temporal on Postgres holds IDs of 255 characters, and a
 * child with a longer one never starts.
 */
export const maxIdLength = 200;

/** What the IDs of a task's sub-agents begin with. It leaves room for a short key, and splits no surrogate pair. */
export function subAgentPrefix(taskId: string): string {
  return `${taskId.slice(0, 235).replace(/[\uD800-\uDBFF]$/, '')}:`;
}

/** Whether the task is the other one, or a sub-agent of it at any depth. */
export function isWithinTask(taskId: string, otherId: string): boolean {
  // Stored tasks of earlier releases have their controller's whole ID, however long.
  return `${taskId}:`.startsWith(`${otherId}:`) || taskId.startsWith(subAgentPrefix(otherId));
}

export function resourceWorkflowId(resource: string): string {
  return `ynuo-resource:${resource}`;
}

/**
 * A worker that is new to a run must replay it within this time, or Temporal makes it start over without end. It is
 * below the time that a command waits for a worker, in case the workflow task died with one and was not taken over.
 */
export const workflowTaskTimeout = '8s';

/** A memo has this much of a principal's ID or a session's name. */
export const memoChars = 2_000;

export const searchAttributes = {
  agent: { name: 'YnuoAgent', type: 'KEYWORD' },
  state: { name: 'YnuoState', type: 'KEYWORD' },
  principal: { name: 'YnuoPrincipal', type: 'KEYWORD' },
} as const;

/** Temporal answers a query of a terminated workflow too, by replaying it. */
export const snapshotQueryName = 'ynuo.snapshot';

/** Wakes a task of an earlier release, which then hands itself over to the present workflow. It has no arguments. */
export const handoverSignalName = 'ynuo.handover';

/** The store, in a data folder. */
export const sqliteFileName = 'ynuo.db';
