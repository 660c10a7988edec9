// A workflow that was terminated or timed out has recorded no ending. A rerun needs one, so it is recorded here.
import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import type { TaskSnapshot } from '../../core/contracts/activities.js';
import type { ForTask } from '../../core/contracts/common.js';
import type { StepProgress } from '../../core/contracts/model-activities.js';
import { resultKey } from '../../core/contracts/values.js';
import { YnuoError } from '../../core/errors.js';
import { snapshotQueryName } from '../../core/names.js';
import type { LedgerEntry } from '../../platform/store/ledger.js';
import type { TaskRecord } from '../../platform/store/tasks.js';
import { loadLargeSteps } from '../../runtime/large-steps.js';
import { loadTaskContext, NotOnThisWorker, type Runtime, type TaskContext } from '../../runtime/task-context.js';
import { isInDoubt, rootStepOf } from '../effects/report.js';
import { settleWrite } from '../effects/undo.js';

/** Does nothing for a task that has its ending, or that the rerun will refuse anyway. */
export async function closeIfTerminated(runtime: Runtime, taskId: string, signal: AbortSignal): Promise<void> {
  const found = await runtime.store.tasks.find(taskId);
  if (!found || found.snapshot || found.record.order) return;
  const task = await loadTaskContext(runtime, found.record.key, signal);
  const snapshot = await querySnapshot(task.record);
  if (!snapshot) return;
  // Its sub-agents and running activities may not have heard of the end yet.
  await task.store.ledger.hold(task.record, true, Date.now());
  await settleWrites(task);
  await task.store.tasks.close(task.record.key, await withLedger(task, await loadLargeSteps(task, snapshot)));
}

async function querySnapshot({ taskId, key }: TaskRecord): Promise<TaskSnapshot | undefined> {
  const workflow = Context.current().client.workflow.getHandle(taskId);
  try {
    if ((await workflow.describe()).status.name === 'RUNNING') return undefined;
    const { task, ...snapshot } = await workflow.query<TaskSnapshot & Partial<ForTask>>(snapshotQueryName);
    return task === key ? snapshot : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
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

/** Adds the outcomes that reached the ledger after the workflow was stopped. */
async function withLedger(task: TaskContext, snapshot: TaskSnapshot): Promise<TaskSnapshot> {
  const calls = await task.store.ledger.list(task.record.root, '', ['write', 'undo']);
  const stepsOf = (entries: LedgerEntry[]): [string, LedgerEntry][] =>
    entries.map((entry) => [rootStepOf(entry, ''), entry]);
  const undoBegun = new Map(
    stepsOf(calls.filter((call) => call.effect === 'undo' && (call.state === 'done' || isInDoubt(call)))),
  );
  const applied = new Map(
    stepsOf(calls.filter(({ effect, state, reason }) => effect === 'write' && state === 'done' && !reason)),
  );
  const values = { ...snapshot.scope.values };
  let { untrusted } = snapshot;
  const steps = snapshot.steps.map((entry): StepProgress => {
    const { step, status } = entry;
    const write = applied.get(step.id);
    if (undoBegun.has(step.id)) return { ...entry, status: 'unknown' };
    const isOneCall = 'tool' in step && step.forEach === undefined && !step.acceptance && !step.assumes;
    if (!write?.output || !isOneCall || !['running', 'waiting', 'unknown'].includes(status)) return entry;
    values[resultKey(step.id)] = write.output;
    untrusted ||= task.agent.tools.get(write.tool)?.untrusted === true;
    return { ...entry, status: 'completed' };
  });
  return { ...snapshot, steps, scope: { ...snapshot.scope, values }, untrusted };
}
