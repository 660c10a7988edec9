// Loops that run beside the task's steps for its whole life.

import { condition } from '@temporalio/workflow';
import type { TaskState } from '../../core/task.js';
import { waitsToReport } from '../core/decisions/orders.js';
import { deadlinePassed } from '../core/decisions/task-machine.js';
import { hasReadUntrusted } from '../core/state.js';
import { waitingFor, workingState } from '../core/status.js';
import { reasonOf } from './activities.js';
import { announceWaits } from './hooks.js';
import { awaitPlanVerdicts } from './human-input.js';
import { reportSignal } from './messages.js';
import { deliverEvents } from './outside-events.js';
import { signalIfOpen } from './signals.js';
import { release } from './slots.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';
import { publishDetails, publishState } from './visibility.js';

export function startBackgroundLoops(task: Task): void {
  void followLifecycle(task);
  void publishState(task);
  void publishDetails(task);
  void flushLog(task);
  void releaseUnwantedSlots(task);
  void enforceDeadline(task);
  if (task.state.lineage) void keepControllerInformed(task, task.state.lineage.parentId);
  void awaitPlanVerdicts(task);
  void deliverEvents(task);
  void announceWaits(task);
}

function causeOf(to: TaskState, from: TaskState): string {
  if (to === 'paused') return 'It was told to pause.';
  if (to === 'waiting_input') return 'Only a person can move it on.';
  return from === 'paused' ? 'It was resumed.' : 'The wait is over.';
}

async function followLifecycle(task: Task): Promise<void> {
  const { state } = task;
  for (;;) {
    await task.waitFor(() => !state.ending && task.isStable && workingState(state) !== state.lifecycle);
    if (!state.ending) task.moveTo(workingState(state), causeOf(workingState(state), state.lifecycle));
  }
}

/** Stores the log entries that no other activity has sent. */
async function flushLog(task: Task): Promise<void> {
  const { state } = task;
  for (;;) {
    await task.waitFor(() => state.outbox.length > 0 && task.isStable && !task.continuingAsNew && !state.ending);
    if (state.outbox.length > 0) await task.runAlways('recordEvents', {}, { summary: 'Log' }).catch(reasonOf);
  }
}

async function releaseUnwantedSlots(task: Task): Promise<void> {
  for (;;) {
    await condition(() => task.unwantedSlots.length > 0);
    for (const slot of task.unwantedSlots.splice(0)) void release(task, slot);
  }
}

async function enforceDeadline(task: Task): Promise<void> {
  const { deadline } = task.profile;
  if (deadline === undefined) return;
  await waitUntil(deadline);
  task.fail(deadlinePassed(deadline));
}

/** Reports each change, and at intervals too: a failed report is the only sign that the controller was terminated. */
async function keepControllerInformed(task: Task, parentId: string): Promise<void> {
  const { state } = task;
  const news = (): string => [state.lifecycle === 'waiting_input', ...waitingFor(state).map(({ id }) => id)].join(' ');
  while (!state.ending) {
    await task.waitFor(() => !task.continuingAsNew);
    const reported = news();
    const report = {
      id: task.id,
      state: state.lifecycle,
      waitingFor: waitsToReport(state),
      untrusted: hasReadUntrusted(state),
    };
    if (!(await signalIfOpen(task, parentId, reportSignal, report))) return task.abort('Its controller has ended.');
    const interval = Math.min(Math.max(5_000, (Date.now() - state.startedAt) / 2), 600_000);
    await waitUntil(Date.now() + interval, () => news() !== reported);
  }
}
