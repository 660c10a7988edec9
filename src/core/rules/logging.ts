import { describeApprovers } from '../approvers.js';
import type { LogEntry } from '../contracts/common.js';
import { logWait } from '../decisions/input-requests.js';
import type { ProgressData } from '../events.js';
import { isRecordingResult, type StepRecord } from '../machine/state.js';
import { progressOfStep, waitingFor, whyTaskBlocked, worksByStep } from '../machine/status.js';
import { versionOf } from '../machine/work.js';
import { activityJob, type Task } from './task.js';

const entriesAtOnce = 100;
/** At up to three bytes a character, this leaves most of a payload to the activity's own input. */
const charsAtOnce = 100_000;
const owner = 'log';

const flush = activityJob('recordEvents');

export const logJobs = [flush];

function countFitting(outbox: LogEntry[]): number {
  let chars = 0;
  const end = outbox.slice(0, entriesAtOnce).findIndex((entry, index) => {
    chars += JSON.stringify(entry).length;
    return index > 0 && chars > charsAtOnce;
  });
  return end < 0 ? Math.min(outbox.length, entriesAtOnce) : end;
}

/** Whether one activity can take all entries along. If it can't, some are being stored. */
export function fitsOneActivity(task: Task): boolean {
  const { outbox } = task.state;
  if (!task.isBusy(owner) && countFitting(outbox) < outbox.length) task.run(owner, flush, {}, { summary: 'Log' });
  return !task.isBusy(owner);
}

/** The log's entries go with an activity that starts anyway, and get one of their own only where none is about to. */
export function flushLog(task: Task): void {
  const { state } = task;
  const handOut = (): void => {
    for (const [command, flight] of task.carriers.splice(0)) {
      if (state.outbox.length === 0) return;
      flight.entries = state.outbox.splice(0, countFitting(state.outbox));
      Object.assign(command.input, { entries: flight.entries });
    }
  };
  handOut();
  if (state.outbox.length === 0 || !state.begun || state.closing) return;
  if (task.isBusy(owner) || task.isAboutToChange) return;
  task.run(owner, flush, {}, { summary: 'Log' });
  handOut();
}

// Logs what `status()` shows and no other event says, so that the log alone gives a task's status.

export function logProgress(task: Task): void {
  const { state } = task;
  if (!state.begun || isRecordingResult(state)) return;
  logWaits(task);
  logBlock(task);
  logSteps(task);
}

/** The log goes on from where the abandoned run had come, so it is told everything anew. */
export function noteReset(task: Task): void {
  const { state } = task;
  state.logged = { serial: 0, waits: [], steps: [], plans: -1, isReset: true };
  // The run that was abandoned may have held or freed the writes, so the store is told again.
  state.held = !state.paused;
  task.log('reset', 'The workflow was reset.', { data: { to: state.lifecycle, revision: state.counts.revisions } });
}

function logWaits(task: Task): void {
  const { logged } = task.state;
  const waits = waitingFor(task.state);
  if (waits.length === 0 && logged.waits.length === 0) return;
  const open = new Set(waits.map(({ id }) => id));
  const known = new Map(logged.waits);
  for (const wait of waits) {
    const { id, kind } = wait;
    if (!known.has(id)) logWait(task, wait);
    else if (known.get(id) !== versionOf(wait) && kind === 'approval') {
      const how = [
        wait.reconsidering && 'The user has written since.',
        wait.approvers && describeApprovers(wait.approvers),
      ];
      const message = [`The request ${id} is still open.`, ...how.filter(Boolean)].join(' ');
      task.log('wait_changed', message, { data: { id, kind, wait } });
    }
  }
  for (const id of known.keys())
    if (!open.has(id)) task.log('wait_closed', `The request ${id} is closed.`, { data: { id, open: open.size } });
  logged.waits = waits.map((wait) => [wait.id, versionOf(wait)]);
}

function logBlock(task: Task): void {
  const { logged } = task.state;
  const reason = whyTaskBlocked(task.state);
  if (reason?.message === logged.blocked) return;
  logged.blocked = reason?.message;
  task.log('blocked', reason?.message ?? 'Nothing holds its calls any more.', { data: { reason } });
}

function logSteps(task: Task): void {
  const { state } = task;
  const { logged } = state;
  const works = worksByStep(state);
  const before = new Map(logged.steps);
  const plans = state.plan ? state.counts.revisions + 1 : 0;
  const isNewPlan = plans !== logged.plans;
  const changeable = isNewPlan
    ? state.steps
    : [...new Set([...works.keys(), ...before.keys()])].map((id) => task.schedule.record(id));
  Object.assign(logged, { plans, steps: [] });
  for (const record of changeable) {
    const { id } = record.step;
    const progress = progressOfStep(record, works.get(id));
    const isNews = logged.isReset ? progress.status !== 'pending' : !isEvident(progress);
    if (!isNews && !before.has(id)) continue;
    const summary = summarise(record, progress);
    if (isNewPlan || summary !== before.get(id))
      task.log('progress', `Step "${id}" is ${progress.status}.`, { stepId: id, data: progress });
    if (works.has(id) || record.status === 'running') logged.steps.push([id, summary]);
  }
}

/** A step that just runs and ends shows that by its calls or its `step` events, and costs no entry. */
function isEvident({ status, error, waitsFor, items }: ProgressData): boolean {
  return status !== 'waiting' && status !== 'unknown' && !error && !waitsFor && !items;
}

/** The calls of a tool step count its items, until it has failed. */
function summarise({ step }: StepRecord, { status, error, waitsFor, items }: ProgressData): string {
  const count = 'tool' in step && status !== 'failed' ? items?.skipped : items?.done;
  return [status, error?.message.length, waitsFor, items?.total, count].join(' ');
}
