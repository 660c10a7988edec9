import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { Lineage } from '../../core/contracts/orders.js';
import type { TaskRequest, TaskResult } from '../../core/task.js';
import { initialState, type State } from '../core/state.js';
import { reasonOf } from './activities.js';
import { startBackgroundLoops } from './background.js';
import { close } from './closing.js';
import { setMessageHandlers } from './commands.js';
import { continueWhenLong } from './continue-as-new.js';
import { finalize } from './finalizing.js';
import { handOver } from './handover.js';
import { begin, plan } from './planning.js';
import { execute, resumeWork } from './scheduler.js';
import { Task } from './task.js';

/** Ynuo's own second argument: a task's state at continue-as-new, where a sub-agent's order came from, or its first message's ID. */
export interface Handover {
  state?: State;
  lineage?: Lineage;
  messageId?: string;
}

/** Runs one task to its end. It fails with the result in its details, and is cancelled when the task is aborted. */
export async function agentTask(request: TaskRequest, handover?: Handover): Promise<TaskResult> {
  // Any client can pass a second argument, and one that isn't Ynuo's own must not stop the workflow.
  const lineage = typeof handover?.lineage?.parentId === 'string' ? handover.lineage : undefined;
  const carried =
    handover?.state?.version === 1 && workflowInfo().continuedFromExecutionRunId ? handover.state : undefined;
  const task = new Task(carried ?? initialState(request, workflowInfo().startTime.getTime(), lineage));
  if (typeof handover?.messageId === 'string') task.state.messageId = handover.messageId;
  CancellationScope.current().cancelRequested.catch(() => {
    task.cancelled = true;
    task.abort('The workflow was cancelled.');
  });
  setMessageHandlers(task);
  // A cancellation is handled as an abort, which must still run activities to wait for writes and undo them.
  return CancellationScope.nonCancellable(() => Promise.race([run(task), continueWhenLong(task), handOver(task)]));
}

async function run(task: Task): Promise<TaskResult> {
  if (!task.state.begun && !task.state.ending) await begin(task);
  if (task.state.begun) {
    startBackgroundLoops(task);
    resumeWork(task);
    void planAndExecute(task).catch((error) => task.fail(reasonOf(error)));
  }
  await task.waitFor(() => task.state.ending !== undefined);
  return close(task);
}

async function planAndExecute(task: Task): Promise<void> {
  while (!task.state.ending) {
    if (!task.state.plan) await plan(task);
    else if (task.state.phase === 'finalizing') await finalize(task);
    else await execute(task);
  }
}
