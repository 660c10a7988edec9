// What others are told of a task: its lifecycle, its memo and search attributes, and a sub-agent's reports.
import { waitsToReport } from '../decisions/orders.js';
import { clip } from '../json.js';
import { waitingFor, waitsInMemo, whyTaskBlocked, workingState } from '../machine/status.js';
import { versionOf } from '../machine/work.js';
import { searchAttributes } from '../names.js';
import type { TaskState } from '../task.js';
import type { Job, Task } from './task.js';

function causeOf(to: TaskState, from: TaskState): string {
  if (to === 'paused') return 'It was told to pause.';
  if (to === 'waiting_input') return 'Only a person can move it on.';
  return from === 'paused' ? 'It was resumed.' : 'The wait is over.';
}

export function followLifecycle(task: Task): void {
  const { state } = task;
  if (!state.begun || state.ending) return;
  const to = workingState(state);
  task.moveTo(to, causeOf(to, state.lifecycle));
}

/** The memo shows the task's state with no worker, and before the log does. Its `serial` says what the log has to come. */
export function publish(task: Task): void {
  const { state } = task;
  if (!state.begun) return;
  const { lifecycle } = state;
  const { serial } = state.logged;
  if (serial === state.published?.serial || task.isAboutToChange) return;
  const waits = waitingFor(state);
  // So that one filter finds the task, even while its other branches go on.
  const findableAs = waits.length > 0 && lifecycle !== 'paused' ? 'waiting_input' : lifecycle;
  const isFindable = findableAs === state.published?.findableAs;
  state.published = { serial, findableAs };
  const { agent, principal, searchable } = task.profile;
  const attributes = {
    [searchAttributes.agent.name]: agent,
    [searchAttributes.state.name]: findableAs,
    ...(principal !== undefined && { [searchAttributes.principal.name]: clip(principal, 250) }),
  };
  const memo = {
    agent,
    state: lifecycle,
    principal: { id: principal },
    waitingFor: waits.slice(0, waitsInMemo),
    serial,
  };
  task.commands.push({ type: 'publish', memo, attributes: searchable && !isFindable ? attributes : undefined });
}

const report: Job<boolean> = {
  name: 'report',
  done: (task, isOpen) => void (isOpen || task.state.ending || task.abort('Its controller has ended.')),
};

export const reportingJobs = [report];

/** Reports each change, and at intervals too: a failed report is the only sign that the controller was terminated. */
export function informController(task: Task): void {
  const { state } = task;
  const { lineage, reported } = state;
  if (!lineage || !state.begun || state.ending || task.isBusy('controller')) return;
  const blocked = whyTaskBlocked(state);
  const news = [state.lifecycle === 'waiting_input', blocked?.message, ...waitingFor(state).map(versionOf)].join(' ');
  if (news === reported?.news && !task.hasReached(reported.againAt)) return;
  const interval = Math.min(Math.max(5_000, (state.now - state.startedAt) / 2), 600_000);
  state.reported = { news, againAt: Math.ceil(state.now + interval) };
  const payload = {
    id: task.id,
    state: state.lifecycle,
    waitingFor: waitsToReport(state),
    blocked,
  };
  task.signal('controller', report, [lineage.parentId, 'ynuo.report', payload]);
}
