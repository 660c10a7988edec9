// Calls the agent's `onWaiting` and `onEnd`. Temporal retries them, and neither can hold the task up for long.
import {
  CancellationScope,
  ChildWorkflowCancellationType,
  condition,
  ParentClosePolicy,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import { isObject } from '../../core/json.js';
import { serveWorkflowType, workflowTaskTimeout } from '../../core/names.js';
import type { TaskResult, Wait } from '../../core/task.js';
import { waitingFor } from '../core/status.js';
import { reasonOf } from './activities.js';
import type { Task } from './task.js';

const announcementsAtOnce = 100;
/** Long enough for most hooks, so that a program which stops its worker at the result doesn't cut one off. */
const endHookGrace = 5_000;

/** Runs `onWaiting` for each request of the task and its sub-agents, until it succeeds or the request is closed. */
export async function announceWaits(task: Task): Promise<void> {
  const { state } = task;
  const running = new Set<string>();
  const due = (): Wait[] => {
    // Where there was no hook, one call shows whether a deploy has added one.
    const room = (task.profile.announces ? announcementsAtOnce : 1) - running.size;
    if (room <= 0 || task.continuingAsNew) return [];
    const handled = new Set([...running, ...(state.announced ?? [])]);
    return waitingFor(state)
      .filter(({ id }) => !handled.has(id))
      .slice(0, room);
  };
  for (;;) {
    await task.waitFor(() => due().length > 0 && task.patched('hooks'));
    for (const wait of due()) {
      running.add(wait.id);
      void announce(task, wait).finally(() => running.delete(wait.id));
    }
  }
}

async function announce(task: Task, wait: Wait): Promise<void> {
  const { state } = task;
  const openIds = (): string[] => waitingFor(state).map(({ id }) => id);
  const scope = new CancellationScope();
  const openBefore = openIds();
  let hasEnded = false;
  // Its retries must not hold up continue-as-new or the task's end. An attempt that has started runs on.
  void condition(() => hasEnded || task.continuingAsNew || !openIds().includes(wait.id)).then(
    () => hasEnded || scope.cancel(),
  );
  const hasHook = await scope
    .run(() => task.runNow('onWaiting', { wait }, { summary: `onWaiting: ${wait.id}` }))
    .catch(reasonOf);
  hasEnded = true;
  if (typeof hasHook === 'boolean') task.profile.announces = hasHook;
  else if (scope.consideredCancelled) return;
  const announced = new Set([...(state.announced ?? []), ...(hasHook === false ? openBefore : [wait.id])]);
  state.announced = openIds().filter((id) => announced.has(id));
}

/** In a workflow of its own, which goes on trying after the task has ended. */
export async function announceEnd(task: Task, result: TaskResult): Promise<void> {
  const { begun, request } = task.state;
  const { firstExecutionRunId: firstRunId, runId } = workflowInfo();
  // An invalid request also ends a task, and may not even be an object.
  const { agent, principal, context } = isObject(request) ? request : ({} as typeof request);
  const input = { task: begun?.task, agent, principal, context, result, firstRunId };
  const child = await startChild(serveWorkflowType, {
    workflowId: `ynuo-end:${runId}`,
    args: ['onEnd', input],
    staticSummary: 'onEnd',
    workflowTaskTimeout,
    parentClosePolicy: ParentClosePolicy.ABANDON,
    cancellationType: ChildWorkflowCancellationType.ABANDON,
  });
  let hasEnded = false;
  const noteEnd = (): void => {
    hasEnded = true;
  };
  child.result().then(noteEnd, noteEnd);
  await condition(() => hasEnded, endHookGrace);
}
