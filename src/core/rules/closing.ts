// Waits for running activities and sub-agents, rolls back if need be, and ends the workflow with the task's result.

import type { WritesAtEnd } from '../contracts/activities.js';
import type { Ending } from '../contracts/common.js';
import { snapshotOf } from '../decisions/activity-inputs.js';
import { unrecordedResolutions } from '../decisions/calls.js';
import { countEffects } from '../decisions/rollback.js';
import type { Reason } from '../errors.js';
import { isObject } from '../json.js';
import { type Closing, isRecordingResult, openOrders, type State, taintOfTask } from '../machine/state.js';
import { serveWorkflowType } from '../names.js';
import { bareResult, type TaskRequest, type TaskResult } from '../task.js';
import { progressOf } from './continuing.js';
import { fitsOneActivity } from './logging.js';
import { closeOwner as owner, rollBack } from './rollback.js';
import { activityJob, type InputOf, type Job, type ResultOf, type Task } from './task.js';

/** Long enough for most hooks, so that a program which stops its worker at the result doesn't cut one off. */
const endHookGrace = 5_000;

const recordResolution = activityJob('settleWrite', { name: 'recordResolution' });
const learn = activityJob('learn');
const cancelTask = activityJob('cancelTask');
const lastReport: Job<boolean> = { name: 'lastReport' };

// Only a worker knows whether the agent has `onEnd`, and it says so with the result that it records.
const closeTask = activityJob('closeTask', {
  done: (task, { hasEndHook = true, ...result }) => adoptResult(task, result, hasEndHook),
  failed: (task, problem) => goTo(task, { at: 'salvage', problem }),
});

const readAftermath = activityJob<'readAftermath', Reason>('readAftermath', {
  done: (task, known, problem) => adoptResult(task, unrecordedResult(task, problem, known)),
  failed: (task, _, problem) => adoptResult(task, unrecordedResult(task, problem, null)),
});

const startEndHook: Job<boolean> = {
  name: 'startEndHook',
  done: (task, hasStarted) => void (hasStarted || noteHookEnd(task, endHookId(task))),
};

export const closingJobs = [recordResolution, learn, cancelTask, lastReport, closeTask, readAftermath, startEndHook];

function goTo(task: Task, closing: Closing): void {
  task.state.closing = closing;
  task.changed = true;
}

function endingOf({ state }: Task): Ending {
  const { status, reason, output, verification, isUnrehearsed } = state.ending as Ending;
  return { status, reason, output, verification, isUnrehearsed };
}

type Stages = { [At in Closing['at']]: (task: Task, closing: Closing & { at: At }) => void };

const stages: Stages = {
  // A person may have resolved an unknown outcome while the task was paused, or just before it ended.
  resolve(task, { resolutions }) {
    const resolution = resolutions.shift();
    if (!resolution) goTo(task, { at: 'rollback' });
    else
      task.run(
        owner,
        recordResolution,
        { requestId: resolution.requestId ?? '', resolution },
        { summary: 'Record a resolution' },
      );
  },
  rollback(task) {
    const { begun, lineage } = task.state;
    const ending = endingOf(task);
    // Only the root undoes, so that a sub-agent's writes stay in force for the one that takes its order over.
    const undoes = ending.status !== 'done' && begun && !lineage;
    if ((undoes && !rollBack(task)) || !task.isIdle) return;
    task.moveTo(ending.status, ending.reason?.message ?? 'The answer is ready.');
    if (!begun) adoptResult(task, bareResult(task.id, ending), !task.state.isRepeat);
    else goTo(task, { at: task.profile.learns ? 'learn' : 'record' });
  },
  // A failure to learn must not change the task's result.
  learn(task) {
    const { plan, counts } = task.state;
    const outcome = outcomeOf(task);
    if (!outcome) return;
    const input = { ...outcome, origin: plan?.origin, template: plan?.template, revisions: counts.revisions };
    task.run(owner, learn, input, { summary: 'Remember', maximumAttempts: 3 });
    goTo(task, { at: 'record' });
  },
  record(task) {
    const outcome = outcomeOf(task);
    if (outcome)
      task.run(owner, closeTask, { ...outcome, writes: writesAtEnd(task.state) }, { summary: 'Record the result' });
  },
  salvage(task, { problem }) {
    task.run(owner, readAftermath, { taskId: task.id }, { summary: 'List the effects', about: problem });
  },
  report(task, { result, hasEndHook }) {
    const { state } = task;
    const ending = endingOf(task);
    const [taint, marks] = [taintOfTask(state), state.marks];
    const report = { id: task.id, state: ending.status, waitingFor: [], ending, taint, marks };
    if (state.lineage) task.signal(owner, lastReport, [state.lineage.parentId, 'ynuo.report', report]);
    goTo(task, { at: hasEndHook ? 'announce' : 'end', result });
  },
  announce(task, { result }) {
    announceEnd(task, result);
    goTo(task, { at: 'hook', result, until: task.now() + endHookGrace });
  },
  hook(task, { result, until }) {
    if (task.hasReached(until)) goTo(task, { at: 'end', result });
  },
  end(task, { result }) {
    if (result.status !== 'aborted') return void end(task, result);
    // A cancellation carries no details, and Temporal shows one only after a request from outside.
    task.commands.push({ type: 'publish', memo: { result } });
    if (!task.state.cancelled) task.run(owner, cancelTask, {}, { summary: 'Mark as cancelled' });
    goTo(task, { at: 'cancel', result });
  },
  cancel(task, { result }) {
    if (task.state.cancelled) end(task, result);
  },
  ended() {},
};

export function close(task: Task): void {
  const { state } = task;
  const { ending, closing } = state;
  if (!ending || task.isBusy(owner) || (task.isDraining && !isRecordingResult(state))) return;
  if (closing) (stages[closing.at] as (task: Task, closing: Closing) => void)(task, closing);
  else if (task.isIdle && openOrders(state).length === 0)
    goTo(task, { at: 'resolve', resolutions: unrecordedResolutions(task).filter(({ requestId }) => requestId) });
}

/** An ending cancels reads and models' requests. Writes are left to finish, unless it is an abort. */
export function stopWork(task: Task): void {
  const { ending, flights } = task.state;
  if (!ending) return;
  for (const [flightOwner, { stops }] of Object.entries(flights))
    if (stops === 'read' || (stops === 'write' && ending.interrupts)) task.cancel(flightOwner);
}

/** Nothing while the log's entries or the results are being stored. */
function outcomeOf(task: Task): Omit<InputOf<'closeTask'>, 'writes'> | undefined {
  const progress = fitsOneActivity(task) && progressOf(task);
  return progress ? { ...progress, ...snapshotOf(task, progress), ending: endingOf(task) } : undefined;
}

function writesAtEnd({ ending, lineage }: State): WritesAtEnd | undefined {
  if (lineage) return undefined;
  return ending?.rollback ? 'rolled_back' : ending?.keepsWrites;
}

/** A failure to record the result must not change it. The effects are still listed if the store can be read. */
function unrecordedResult(task: Task, problem: Reason, known: ResultOf<'readAftermath'>): TaskResult {
  const ending = endingOf(task);
  const { output, verification, reason } = ending;
  const message = `The result could not be recorded${known ? '' : ', nor its effects listed'}: ${problem.message}`;
  task.log('warning', message);
  const unlisted = {
    code: reason?.code ?? problem.code,
    message: [reason?.message, message].filter(Boolean).join(' '),
  };
  return {
    ...bareResult(task.id, ending),
    ...(known ?? { reason: unlisted }),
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

function adoptResult(task: Task, result: TaskResult, hasEndHook = true): void {
  const { state } = task;
  const reported = new Map(result.steps.map(({ id, status }) => [id, status]));
  for (const entry of state.steps) entry.status = reported.get(entry.step.id) ?? entry.status;
  state.works = [];
  countEffects(state, result);
  goTo(task, { at: 'report', result, hasEndHook });
}

function endHookId({ state }: Task): string {
  return `ynuo-end:${state.run.runId}`;
}

/** In a workflow of its own, which goes on trying after the task has ended. */
function announceEnd(task: Task, result: TaskResult): void {
  const { begun, request, run } = task.state;
  // An invalid request also ends a task, and may not even be an object.
  const { agent, principal, context, dryRun } = isObject(request) ? request : ({} as TaskRequest);
  const input = {
    task: begun?.task,
    agent,
    principal,
    context,
    dryRun: Boolean(dryRun),
    result,
    firstRunId: run.firstRunId,
  };
  const child = {
    workflowType: serveWorkflowType,
    workflowId: endHookId(task),
    args: ['onEnd', input],
    summary: 'onEnd',
  };
  task.startChild(owner, startEndHook, child);
}

export function noteHookEnd(task: Task, workflowId: string): void {
  const { closing } = task.state;
  if (closing?.at === 'hook' && workflowId === endHookId(task)) closing.until = 0;
}

function end(task: Task, result: TaskResult): void {
  task.state.closing = { at: 'ended' };
  task.commands.push({ type: 'end', result });
}
