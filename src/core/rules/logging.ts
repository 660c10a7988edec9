import type { LogEntry } from '../contracts/common.js';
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
