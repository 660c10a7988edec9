// What goes on beside the task's work for as long as it runs.
import { condition } from '@temporalio/workflow';
import { hasReadUntrusted } from '../core/state.js';
import { waitingFor, workingState } from '../core/status.js';
import type { TaskState } from '../core/task.js';
import { reasonOf } from './activities.js';
import { reportSignal } from './messages.js';
import { signalIfOpen } from './signals.js';
import { release } from './slots.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';
import { publishDetails, publishState, waitsShown } from './visibility.js';

export function startUpkeep(task: Task): void {
  void followLifecycle(task);
  void publishState(task);
  void publishDetails(task);
  void flushLog(task);
  void returnStraySlots(task);
  void enforceDeadline(task);
  if (task.state.lineage) void keepControllerInformed(task, task.state.lineage.parentId);
}

function causeOf(to: TaskState, from: TaskState): string {
  if (to === 'paused') return 'It was told to pause.';
  if (to === 'waiting_input') return 'Only a person can move it on.';
  return from === 'paused' ? 'It was resumed.' : 'The wait is over.';
}

async function followLifecycle(task: Task): Promise<void> {
  const { state } = task;
  for (;;) {
    await task.until(() => !state.ending && task.isSettled && workingState(state) !== state.lifecycle);
    if (!state.ending) task.move(workingState(state), causeOf(workingState(state), state.lifecycle));
  }
}

/** Logs the entries that no other activity has taken along. */
async function flushLog(task: Task): Promise<void> {
  const { state } = task;
  for (;;) {
    await task.until(() => state.outbox.length > 0 && task.isSettled && !task.draining && !state.ending);
    if (state.outbox.length > 0) await task.chore('recordEvents', {}, { summary: 'Log' }).catch(reasonOf);
  }
}

async function returnStraySlots(task: Task): Promise<void> {
  for (;;) {
    await condition(() => task.straySlots.length > 0);
    for (const slot of task.straySlots.splice(0)) void release(task, slot);
  }
}

async function enforceDeadline(task: Task): Promise<void> {
  const { deadline } = task.profile;
  if (deadline === undefined) return;
  await waitUntil(deadline);
  task.fail({
    code: 'deadline',
    message: `The task's deadline passed at ${new Date(deadline).toISOString()}. Raise limits.deadline to allow more time.`,
  });
}

/** Reports each change, and now and then without one: a controller that was terminated can't say so. */
async function keepControllerInformed(task: Task, parentId: string): Promise<void> {
  const { state } = task;
  const news = (): string => [state.lifecycle === 'waiting_input', ...waitingFor(state).map(({ id }) => id)].join(' ');
  while (!state.ending) {
    await task.until(() => !task.draining);
    const reported = news();
    const report = {
      id: task.id,
      state: state.lifecycle,
      waitingFor: waitingFor(state).slice(0, waitsShown),
      untrusted: hasReadUntrusted(state),
    };
    if (!(await signalIfOpen(task, parentId, reportSignal, report))) return task.abort('Its controller has ended.');
    const interval = Math.min(Math.max(5_000, (Date.now() - state.startedAt) / 2), 600_000);
    await waitUntil(Date.now() + interval, () => news() !== reported);
  }
}
