// The names by which clients in any language know a task.
export const defaultTaskQueue = 'ynuo';
export const taskWorkflowType = 'agentTask';
export const serveWorkflowType = 'ynuoServe';
export const resourceWorkflowType = 'ynuoResource';

export function resourceWorkflowId(resource: string): string {
  return `ynuo-resource:${resource}`;
}

/** A workflow task that dies with its worker is handed on after this long. Temporal's default is 10 s. */
export const workflowTaskTimeout = '5s';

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
