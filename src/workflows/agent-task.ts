import {
  ApplicationFailure,
  CancelledFailure,
  currentUpdateInfo,
  defineUpdate,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { commandNames } from '../core/commands/commands.js';
import type { Lineage } from '../core/contracts/orders.js';
import { detailsOf } from '../core/machine/details.js';
import { initialState, type State } from '../core/machine/state.js';
import { statusOf } from '../core/machine/status.js';
import { refusalOfUpdate, signalNames } from '../core/rules/commands.js';
import { taskMachine, taskOf } from '../core/rules/step.js';
import type { TaskRequest, TaskResult } from '../core/task.js';
import { beganEarlier, type EarlierState, runEarlierTask, upgradeState } from '../migration/index.js';
import { Driver, realTime, refusalFailure } from './driver.js';
import { statusQuery } from './public-messages.js';
import { serveDetails } from './sdk/internals.js';

/** Ynuo's own second argument: a task's state at continue-as-new, where a sub-agent's order came from, or its first message's ID. */
export interface Handover {
  state?: State | EarlierState;
  lineage?: Lineage;
  messageId?: string;
}

/** Runs one task to its end. It fails with the result in its details, and is cancelled when the task is aborted. */
export function agentTask(request: TaskRequest): Promise<TaskResult>;
export async function agentTask(request: TaskRequest, handover?: Handover): Promise<TaskResult> {
  // Any client can pass a second argument, and one that isn't Ynuo's own must not stop the workflow.
  const carried = workflowInfo().continuedFromExecutionRunId ? handover?.state : undefined;
  if (carried?.version === 2) return run(carried);
  if (beganEarlier()) return runEarlierTask(request, handover as Parameters<typeof runEarlierTask>[1]);
  if (carried?.version === 1) return run(upgradeState(carried));
  const lineage = typeof handover?.lineage?.parentId === 'string' ? handover.lineage : undefined;
  const messageId = typeof handover?.messageId === 'string' ? handover.messageId : undefined;
  const { startTime, memo } = workflowInfo();
  const requestHash = typeof memo?.requestHash === 'string' ? memo.requestHash : undefined;
  return run({ ...initialState(request, startTime.getTime(), lineage), messageId, requestHash });
}

async function run(state: State): Promise<TaskResult> {
  const driver = new Driver(taskMachine, state, signalNames);
  const { mailbox } = driver;
  setHandler(statusQuery, () => statusOf(mailbox.preview(realTime(), true)));
  serveDetails(() => detailsOf(mailbox.preview(realTime(), true), workflowInfo().workflowId));
  for (const name of commandNames) {
    const validator = (...args: unknown[]): void => {
      const now = realTime();
      const refusal = refusalOfUpdate(taskOf(mailbox.preview(now, false)), name, args, now);
      if (refusal) throw refusalFailure(refusal);
    };
    const handler = (...args: unknown[]): Promise<void> => driver.update(currentUpdateInfo()?.id ?? '', name, args);
    setHandler(defineUpdate<void, unknown[]>(name), handler, { validator });
  }

  const result = (await driver.run()) as TaskResult;
  const { status, reason } = result;
  if (status === 'done') return result;
  if (status === 'failed') throw ApplicationFailure.nonRetryable(reason?.message, reason?.code, result);
  throw new CancelledFailure(reason?.message);
}
