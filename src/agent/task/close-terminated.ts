// A workflow that was terminated or timed out has recorded no ending. A rerun and a session's next task need one.

import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import { resultKey } from '../../core/contracts/common.js';
import { YnuoError } from '../../core/errors.js';
import { digest } from '../../platform/digest.js';
import { isInDoubt } from '../../platform/store/effects/ledger.js';
import type { SessionOwner } from '../../platform/store/owners.js';
import type { TaskRecord } from '../../platform/store/tasks/tasks.js';
import { loadTaskContext, NotOnThisWorker, type Runtime, type TaskContext } from '../../runtime/task-context.js';
import { findUnfinishedTask } from '../conversation/history.js';
import { recordTurn } from '../conversation/record-turn.js';
import { recoverEndedTask } from '../effects/lost-writes.js';
import { settleWrite } from '../effects/undo.js';
import { readStoredProgress } from './stored-progress.js';

/** Does nothing for a task that has its ending, or that the rerun will refuse anyway. */
export async function closeIfTerminated(runtime: Runtime, taskId: string, signal: AbortSignal): Promise<void> {
  const found = await runtime.store.tasks.find(taskId);
  if (!found || found.snapshot || found.record.order) return;
  const task = await loadTaskContext(runtime, found.record.key, signal);
  if (!(await hasStopped(task.record))) return;
  await recoverEndedTask(runtime, task.record);
  // Its sub-agents and running activities may not have heard of the end yet.
  await task.store.ledger.hold(task.record, true, Date.now());
  await settleWrites(task);
  const snapshot = await readStoredProgress(runtime, task.record);
  if (!snapshot) return;
  const withoutResult: string[] = [];
  for (const { step, status } of snapshot.steps)
    if (status === 'completed' && !(await task.findValue(snapshot.scope, resultKey(step.id))))
      withoutResult.push(step.id);
  await task.store.tasks.close(task.record.key, { ...snapshot, withoutResult });
}

/** Otherwise the model of the session's next task would not know what was asked and paid, and might pay it again. */
export async function recordTerminatedTurn(runtime: Runtime, session: SessionOwner): Promise<void> {
  const record = await findUnfinishedTask(runtime.store, session);
  if (!record || !(await hasStopped(record))) return;
  const task = await loadTaskContext(runtime, record.key);
  await task.loadMessages();
  const calls = await runtime.store.ledger.list(record.root, '', ['read', 'write']);
  // The store doesn't say whether its sub-agents had read a stranger's text.
  const isTrusted =
    calls.every(({ path }) => path === '') && (await readStoredProgress(runtime, task.record))?.untrusted === false;
  const reason = { code: 'terminated', message: 'It was stopped from outside, and nothing was undone.' };
  await recordTurn(task, { status: 'aborted', reason }, undefined, !isTrusted);
}

/** False too where the ID has gone to a later task, which never began. */
async function hasStopped({ taskId, namespace, key }: TaskRecord): Promise<boolean> {
  try {
    const { status, raw } = await Context.current().client.workflow.getHandle(taskId).describe();
    const firstRunId = raw.workflowExecutionInfo?.firstRunId;
    return status.name !== 'RUNNING' && (!firstRunId || digest(namespace, firstRunId) === key);
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}

async function settleWrites({ runtime, store, record, signal }: TaskContext): Promise<void> {
  const inDoubt = (await store.ledger.list(record.root, '', ['write', 'undo'])).filter(isInDoubt);
  const [last] = inDoubt.toSorted((a, b) => b.deadline - a.deadline);
  if (last && last.deadline > Date.now()) {
    throw new YnuoError(
      'write_in_flight',
      `The task "${record.taskId}" was terminated while ${last.tool} was running, which may still have its effect until ${new Date(last.deadline).toISOString()}. Rerun it after that.`,
    );
  }
  for (const { requestId } of inDoubt.filter(({ effect }) => effect === 'write')) {
    // One that only another queue's worker could look up stays unknown, and the rerun asks for confirmation of it.
    await settleWrite(runtime, { requestId }, signal).catch((error) => {
      if (!(error instanceof NotOnThisWorker)) throw error;
    });
  }
}
