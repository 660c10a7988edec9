import { ApplicationFailure, CancelledFailure, setCurrentDetails, upsertMemo } from '@temporalio/workflow';
import type { Ending } from '../core/contracts/common.js';
import { detailsOf } from '../core/details.js';
import { bareResult } from '../core/result.js';
import { hasReadUntrusted } from '../core/state.js';
import type { TaskResult } from '../core/task.js';
import { reasonOf } from './activities.js';
import { progressOf } from './activity-inputs.js';
import { reportSignal } from './messages.js';
import { settleEffects } from './rollback.js';
import { signalIfOpen } from './signals.js';
import { releaseAll } from './slots.js';
import { openOrders } from './sub-agents.js';
import type { Task } from './task.js';

/** Lets what is under way come to rest, undoes what must be undone, and ends the workflow as the task ended. */
export async function close(task: Task): Promise<TaskResult> {
  const { state } = task;
  const { status, reason, output, verification } = state.ending as Ending;
  const ending = { status, reason, output, verification };
  await task.until(() => task.busy === 0 && openOrders(task).length === 0 && !task.draining);
  await releaseAll(task);
  // Only the root undoes, so that an executor's writes stay in force for the one that takes its order over.
  if (ending.status !== 'done' && state.mayHaveWritten && !state.lineage) await settleEffects(task);
  while (task.draining) await task.until(() => !task.draining);
  task.closing = true;

  task.move(ending.status, ending.reason?.message ?? 'The answer is ready.');
  const result = state.begun ? await record(task, ending) : bareResult(task.id, ending);
  const reported = new Map(result.steps.map((step) => [step.id, step]));
  for (const entry of state.steps)
    Object.assign(entry, { status: reported.get(entry.step.id)?.status ?? entry.status });
  state.works = [];
  setCurrentDetails(detailsOf(state));
  if (state.lineage) {
    const report = { id: task.id, state: ending.status, waitingFor: [], ending, untrusted: hasReadUntrusted(state) };
    await signalIfOpen(task, state.lineage.parentId, reportSignal, report);
  }
  return endWorkflow(task, result);
}

async function record(task: Task, ending: Ending): Promise<TaskResult> {
  const { plan, counts, outbox } = task.state;
  while (outbox.length > 100) await task.chore('recordEvents', {}, { summary: 'Log' }).catch(reasonOf);
  const closing = {
    ...(await progressOf(task)),
    ending,
    needsAnswer: plan?.needsAnswer ?? false,
    untrusted: hasReadUntrusted(task.state),
  };
  if (task.profile.learns) {
    const input = { ...closing, origin: plan?.origin, template: plan?.template, revisions: counts.revisions };
    // What a task teaches is worth a few tries, but never its result.
    await task.chore('learn', input, { summary: 'Remember', retry: { maximumAttempts: 3 } }).catch(reasonOf);
  }
  return task
    .chore('closeTask', closing, { summary: 'Record the result' })
    .catch((error) => bareResult(task.id, { status: 'failed', reason: reasonOf(error) }));
}

async function endWorkflow(task: Task, result: TaskResult): Promise<TaskResult> {
  const { status, reason } = result;
  if (status === 'done') return result;
  if (status === 'failed') throw ApplicationFailure.nonRetryable(reason?.message, reason?.code, result);
  // A cancellation carries no details.
  upsertMemo({ result });
  if (!task.cancelled) await task.chore('cancelTask', {}, { summary: 'Mark as cancelled' });
  await task.until(() => task.cancelled);
  throw new CancelledFailure(reason?.message);
}
