// Looks up the writes that are in doubt, and then undoes those of the whole tree of sub-agents, latest first.

import type { Write } from '../contracts/calls.js';
import { blockOf } from '../decisions/calls.js';
import { countUndo, undoesByGoal, whyKept } from '../decisions/rollback.js';
import { toMilliseconds } from '../durations.js';
import type { Reason } from '../errors.js';
import type { State } from '../machine/state.js';
import { workName } from '../machine/work.js';
import { hasSlot, releaseSlot } from './slots.js';
import { activityJob, type StartOptions, type Task } from './task.js';

type Undoing = NonNullable<State['undoing']>;

export const closeOwner = 'close';

const undoingOf = ({ state }: Task): Undoing => state.undoing as Undoing;

function giveUp(task: Task, { message }: Reason): void {
  task.log('warning', `The rollback could not go on: ${message}`);
  Object.assign(undoingOf(task), { settled: true, finished: true });
}

const listUnknownWrites = activityJob('listUnknownWrites', {
  done(task, writes) {
    undoingOf(task).doubts = writes;
  },
  failed: giveUp,
});

const settleWrite = activityJob('settleWrite');

const findLastQuestion = activityJob('findLastQuestion', {
  done(task, position) {
    undoingOf(task).askedAt = position;
  },
  failed: giveUp,
});

const nextUndo = activityJob('nextUndo', {
  done(task, write) {
    const { state } = task;
    Object.assign(undoingOf(task), { write: write ?? undefined, finished: !write });
    if (!write) return;
    state.rolledBack ??= { undone: 0, leftCount: 0, left: [] };
    task.moveTo('rolling_back', state.ending?.reason?.message ?? 'The task did not finish.');
  },
  failed: giveUp,
});

const undoWrite = activityJob('undoWrite', {
  done(task, reply) {
    releaseSlot(task, undoingOf(task));
    if (reply.kind === 'settled') passOver(task, reply.problem);
    else if (reply.kind === 'blocked') undoingOf(task).block = blockOf(task, reply);
  },
  failed(task, { code, message }) {
    const undoing = undoingOf(task);
    const { taskQueue } = undoing.write as Write;
    releaseSlot(task, undoing);
    if (code === 'activity_failed' && taskQueue !== task.state.run.taskQueue) undoing.unserved.push(taskQueue);
    else undoing.problem = message;
  },
});

const abandonUndo = activityJob<'abandonUndo', string>('abandonUndo', {
  done: (task, _, problem) => passOver(task, problem),
  failed: giveUp,
});

export const rollbackJobs = [listUnknownWrites, settleWrite, findLastQuestion, nextUndo, undoWrite, abandonUndo];

function passOver(task: Task, problem: string | undefined): void {
  const undoing = undoingOf(task);
  const write = undoing.write as Write;
  countUndo(task.state, write, problem);
  const { before = write.sequence, after = write.sequence } = undoing;
  const range = { before: Math.min(before, write.sequence), after: Math.max(after, write.sequence) };
  Object.assign(undoing, { ...range, write: undefined, problem: undefined });
}

/** Takes the rollback one activity further. Returns true once it is over. */
export function rollBack(task: Task): boolean {
  const { state } = task;
  state.undoing ??= { unserved: [] };
  const { undoing } = state;
  const { before, after, doubts, write } = undoing;
  undoing.settled ||= doubts?.length === 0;
  if (!undoing.settled) {
    const doubt = doubts?.shift();
    if (doubt) task.run(closeOwner, settleWrite, { requestId: doubt.requestId }, whereMade(task, doubt, 'look up'));
    else task.run(closeOwner, listUnknownWrites, {}, { summary: 'Find writes in doubt' });
  } else if (undoing.finished || !state.ending?.rollback) {
    releaseSlot(task, undoing);
    return true;
  } else if (undoesByGoal(state) && state.hasAsked && undoing.askedAt === undefined)
    task.run(closeOwner, findLastQuestion, {}, { summary: 'Find the last question' });
  else if (undoing.block) return false;
  else if (write) undo(task, undoing, write);
  else task.run(closeOwner, nextUndo, { before, after }, { summary: 'Find the next write to undo' });
  return false;
}

/** A write is undone where it was made, since only that worker has the tool and its secrets. */
function whereMade(task: Task, write: Write, action: string): StartOptions<undefined> {
  const { taskQueue, tool } = write;
  const summary = `${workName(write)}: ${action} ${tool}`;
  if (taskQueue === task.state.run.taskQueue) return { summary };
  return { summary, elsewhere: { taskQueue, patience: toMilliseconds(task.limits.orderTimeout) } };
}

function undo(task: Task, undoing: Undoing, write: Write): void {
  const { requestId, resource, taskQueue } = write;
  const isUnserved = undoing.unserved.includes(taskQueue);
  const kept = whyKept(task.state, write) ?? write.problem;
  const problem = kept ?? (isUnserved ? `No worker served the task queue "${taskQueue}" in time.` : undoing.problem);
  if (problem !== undefined)
    task.run(
      closeOwner,
      abandonUndo,
      { requestId, problem, isKept: kept !== undefined },
      { about: problem, summary: `${workName(write)}: ${write.tool} stays in force` },
    );
  else if (!resource || hasSlot(task, undoing, { resource, priority: task.state.request.priority, preemptible: false }))
    task.run(closeOwner, undoWrite, { requestId, slotUntil: undoing.slot?.until }, whereMade(task, write, 'undo'));
}
