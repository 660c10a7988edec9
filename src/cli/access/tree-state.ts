// Only Temporal knows which tasks are open: a terminated one leaves no ending in the store, and a reset reopens one.
import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { isOpen } from '../../client/describe.js';
import { findRun, listRuns, readStart } from '../../client/list-runs.js';
import { YnuoError } from '../../core/errors.js';
import type { TaskRequest } from '../../core/task.js';
import type { TaskTree, TreeMember } from '../../platform/store/pruning.js';

/** `unknown` is a task with no ending in the store, which this server has forgotten or never had. */
type TreeState = 'open' | 'unknown' | 'otherNamespace' | 'ended';

async function memberStateOf(temporal: Client, { taskId, namespace, closed }: TreeMember): Promise<TreeState> {
  if (namespace !== temporal.options.namespace) return 'otherNamespace';
  try {
    return isOpen(await temporal.workflow.getHandle(taskId).describe()) ? 'open' : 'ended';
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    return closed ? 'ended' : 'unknown';
  }
}

export async function treeStateOf(temporal: Client, { members }: TaskTree): Promise<TreeState> {
  let state: TreeState = 'ended';
  for (const member of members) {
    const own = await memberStateOf(temporal, member);
    if (own === 'open' || own === 'otherNamespace') return own;
    if (own === 'unknown') state = own;
  }
  return state;
}

/** The IDs of the tasks that open reruns name. The store doesn't know a rerun that no worker has begun. */
export async function sourcesOfOpenReruns(temporal: Client): Promise<Set<string>> {
  const sources = new Set<string>();
  for await (const { workflowId, runId } of listRuns(temporal, "ExecutionStatus = 'Running'")) {
    const source = (await requestOf(temporal, workflowId, runId))?.rerun?.of;
    if (source !== undefined) sources.add(source);
  }
  return sources;
}

async function requestOf(temporal: Client, workflowId: string, runId: string): Promise<TaskRequest | undefined> {
  const start = await readStart(temporal, { workflowId, runId });
  if (start || !(await findRun(temporal, workflowId, runId))) return start?.args[0] as TaskRequest | undefined;
  throw new YnuoError(
    'cannot_prune',
    `Cannot read whether the open task "${workflowId}" is a rerun, so nothing was removed. Name the config with its dataConverter by --config.`,
  );
}
