import type { ActivityOptions } from '@temporalio/workflow';
import { workflowInfo } from '@temporalio/workflow';
import type { AttemptResolution, Write } from '../../core/contracts/calls.js';
import { toMilliseconds } from '../../core/durations.js';
import { countUndo } from '../core/decisions/rollback.js';
import type { State } from '../core/state.js';
import { reasonOf } from './activities.js';
import { withSlot } from './slots.js';
import type { Task } from './task.js';

type Undoing = NonNullable<State['undoing']>;

/** A person may have resolved an unknown outcome while the task was paused, or just before it ended. */
export async function recordResolutions(task: Task, resolutions: AttemptResolution[]): Promise<void> {
  for (const resolution of resolutions) {
    const { requestId } = resolution;
    if (requestId)
      await task
        .runAlways('settleWrite', { requestId, resolution }, { summary: 'Record a resolution' })
        .catch(reasonOf);
  }
}

/** Looks up the writes that are in doubt, then undoes those of the whole tree of sub-agents, latest first. */
export async function settleEffects(task: Task): Promise<void> {
  task.state.undoing ??= { unserved: [] };
  const { undoing } = task.state;
  if (!undoing.settled) {
    for (const write of await task.runAlways('listUnknownWrites', {}, { summary: 'Find writes in doubt' })) {
      await task
        .runAlways('settleWrite', { requestId: write.requestId }, optionsFor(task, write, 'look up'))
        .catch(reasonOf);
    }
    undoing.settled = true;
  }
  while (
    task.state.ending?.rollback &&
    !undoing.finished &&
    (task.profile.rollback || task.patched('rollbackFromLedger'))
  ) {
    if (undoing.write) await undo(task, undoing, undoing.write);
    else {
      undoing.write =
        (await task.runAlways(
          'nextUndo',
          { before: undoing.before, after: undoing.after },
          { summary: 'Find the next write to undo' },
        )) ?? undefined;
      undoing.finished = !undoing.write;
      if (!undoing.write) continue;
      task.state.rolledBack ??= { undone: 0, leftCount: 0, left: [] };
      task.moveTo('rolling_back', task.state.ending?.reason?.message ?? 'The task did not finish.');
    }
  }
}

/** A write is undone where it was made, since only that worker has the tool and its secrets. */
function optionsFor(task: Task, { stepId, tool, taskQueue }: Write, action: string): ActivityOptions {
  const summary = `${stepId}: ${action} ${tool}`;
  if (taskQueue === workflowInfo().taskQueue) return { summary };
  return { summary, taskQueue, scheduleToStartTimeout: toMilliseconds(task.limits.orderTimeout) };
}

async function undo(task: Task, undoing: Undoing, write: Write): Promise<void> {
  const { requestId, resource, taskQueue } = write;
  const passOver = (problem: string | undefined): void => {
    countUndo(task.state, write, problem);
    const { sequence } = write;
    const { before = sequence, after = sequence } = undoing;
    Object.assign(undoing, { write: undefined, before: Math.min(before, sequence), after: Math.max(after, sequence) });
  };
  const abandon = async (problem: string): Promise<void> => {
    await task.runAlways('abandonUndo', { requestId, problem });
    passOver(problem);
  };
  const unserved = `No worker served the task queue "${taskQueue}" in time.`;
  if (undoing.unserved.includes(taskQueue)) return abandon(unserved);

  const send = async (_scope?: unknown, slotUntil?: number): Promise<void> => {
    try {
      const reply = await task.runAlways('undoWrite', { requestId, slotUntil }, optionsFor(task, write, 'undo'));
      if (reply.kind === 'settled') passOver(reply.problem);
    } catch (error) {
      const { code, message } = reasonOf(error);
      const timedOut = code === 'activity_failed' && taskQueue !== workflowInfo().taskQueue;
      if (timedOut) undoing.unserved.push(taskQueue);
      await abandon(timedOut ? unserved : message);
    }
  };
  return resource
    ? withSlot(task, undoing, { resource, priority: task.state.request.priority, preemptible: false }, send)
    : send();
}
