import { ApplicationFailure, CancelledFailure, setCurrentDetails, upsertMemo } from '@temporalio/workflow';
import type { WritesAtEnd } from '../../core/contracts/activities.js';
import type { Ending } from '../../core/contracts/common.js';
import type { Reason } from '../../core/errors.js';
import { bareResult, type TaskResult } from '../../core/task.js';
import { unrecordedResolutions } from '../core/decisions/calls.js';
import { countEffects } from '../core/decisions/rollback.js';
import { detailsOf } from '../core/details.js';
import { hasReadUntrusted, openOrders, type State } from '../core/state.js';
import { reasonOf } from './activities.js';
import { progressOf } from './activity-inputs.js';
import { announceEnd } from './hooks.js';
import { reportSignal } from './messages.js';
import { recordResolutions, settleEffects } from './rollback.js';
import { signalIfOpen } from './signals.js';
import { releaseAll } from './slots.js';
import type { Task } from './task.js';

type Recorded = TaskResult & { hasEndHook?: boolean };

/** Waits for running activities and sub-agents, rolls back if need be, and ends the workflow with the task's result. */
export async function close(task: Task): Promise<TaskResult> {
  const { state } = task;
  const { status, reason, output, verification } = state.ending as Ending;
  const ending = { status, reason, output, verification };
  await task.waitFor(() => task.inFlight === 0 && openOrders(task.state).length === 0 && !task.continuingAsNew);
  await releaseAll(task);
  const resolutions = unrecordedResolutions(task);
  if (resolutions.length > 0 && task.patched('resolutionsAtEnd')) await recordResolutions(task, resolutions);
  // Only the root undoes, so that a sub-agent's writes stay in force for the one that takes its order over.
  const settles = ending.status !== 'done' && state.begun && !state.lineage;
  if (settles && (state.mayHaveWritten || task.patched('rollbackFromLedger'))) {
    try {
      await settleEffects(task);
    } catch (error) {
      if (!task.patched('trueEnding')) throw error;
      task.record('warning', `The rollback could not go on: ${reasonOf(error).message}`);
    }
  }
  while (task.continuingAsNew) await task.waitFor(() => !task.continuingAsNew);
  task.closing = true;

  task.moveTo(ending.status, ending.reason?.message ?? 'The answer is ready.');
  // Only a worker knows whether the agent has `onEnd`, and it says so with the result that it records.
  const { hasEndHook = true, ...result }: Recorded = state.begun
    ? await recordResult(task, ending)
    : bareResult(task.id, ending);
  const reported = new Map(result.steps.map((step) => [step.id, step]));
  for (const entry of state.steps)
    Object.assign(entry, { status: reported.get(entry.step.id)?.status ?? entry.status });
  state.works = [];
  countEffects(state, result);
  setCurrentDetails(detailsOf(state, task.id));
  if (state.lineage) {
    const report = { id: task.id, state: ending.status, waitingFor: [], ending, untrusted: hasReadUntrusted(state) };
    await signalIfOpen(task, state.lineage.parentId, reportSignal, report);
  }
  if (hasEndHook && task.patched('hooks')) await announceEnd(task, result).catch(reasonOf);
  return endWorkflow(task, result);
}

async function recordResult(task: Task, ending: Ending): Promise<Recorded> {
  const { plan, counts, outbox } = task.state;
  while (outbox.length > 100) await task.runAlways('recordEvents', {}, { summary: 'Log' }).catch(reasonOf);
  const closing = {
    ...(await progressOf(task)),
    ending,
    needsAnswer: plan?.needsAnswer ?? false,
    untrusted: hasReadUntrusted(task.state),
    writes: writesAtEnd(task.state),
  };
  if (task.profile.learns) {
    const input = { ...closing, origin: plan?.origin, template: plan?.template, revisions: counts.revisions };
    // A failure to learn must not change the task's result.
    await task.runAlways('learn', input, { summary: 'Remember', retry: { maximumAttempts: 3 } }).catch(reasonOf);
  }
  return task
    .runAlways('closeTask', closing, { summary: 'Record the result' })
    .catch((error) =>
      task.patched('trueEnding')
        ? unrecordedResult(task, ending, reasonOf(error))
        : bareResult(task.id, { status: 'failed', reason: reasonOf(error) }),
    );
}

function writesAtEnd({ ending, lineage }: State): WritesAtEnd | undefined {
  if (lineage) return undefined;
  return ending?.rollback ? 'rolled_back' : ending?.keepsWrites ? 'kept' : undefined;
}

/** A failure to record the result must not change it. The effects are still listed if the store can be read. */
async function unrecordedResult(task: Task, ending: Ending, problem: Reason): Promise<TaskResult> {
  const known = await task
    .runAlways('readAftermath', { taskId: task.id }, { summary: 'List the effects' })
    .catch(reasonOf);
  const { output, verification } = ending;
  const isListed = known !== null && 'effects' in known;
  const message = `The result could not be recorded${isListed ? '' : ', nor its effects listed'}: ${problem.message}`;
  task.record('warning', message);
  return {
    ...bareResult(task.id, ending),
    ...(isListed
      ? known
      : {
          reason: {
            code: ending.reason?.code ?? problem.code,
            message: [ending.reason?.message, message].filter(Boolean).join(' '),
          },
        }),
    ...(output && ('inline' in output ? { output: output.inline } : { outputRef: output.ref })),
    steps: task.state.steps.map(({ step, status, error, failedItems }) => ({
      id: step.id,
      status: status === 'running' ? 'failed' : status,
      error,
      failedItems,
    })),
    verification,
  };
}

async function endWorkflow(task: Task, result: TaskResult): Promise<TaskResult> {
  const { status, reason } = result;
  if (status === 'done') return result;
  if (status === 'failed') throw ApplicationFailure.nonRetryable(reason?.message, reason?.code, result);
  // A cancellation carries no details.
  upsertMemo({ result });
  if (!task.cancelled) await task.runAlways('cancelTask', {}, { summary: 'Mark as cancelled' });
  await task.waitFor(() => task.cancelled);
  throw new CancelledFailure(reason?.message);
}
