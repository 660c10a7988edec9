// A local call runs within a workflow task, before the server has recorded that task. Two things follow.
//
// Until the workflow task ends, the task hears no command and starts no other activity. So a batch of local calls is
// kept well below the workflow task's timeout.
//
// If the workflow task is lost, the ledger alone knows of its writes. So a call is local only where the history already
// holds all that led to it, and a replan first asks the ledger about each step that could have run.
import { startStep } from '../decisions/scheduling.js';
import type { StepRecord } from '../machine/state.js';
import { runsPerItem } from '../plans/groups.js';
import { activityJob, type Task } from './task.js';

const maxCalls = 100;
const maxTime = 1_000;
const owner = 'batch';

/** Any ordinary activity ends the workflow task, and this one is the cheapest. */
const endBatch = activityJob('recordEvents', { name: 'endBatch', failed: (task, reason) => task.fail(reason) });

export const batchJobs = [endBatch];

/** Counts a local call, if the batch can take it. Otherwise the batch is being ended. */
export function joinBatch(task: Task): boolean {
  const { state } = task;
  const batch = state.batch ?? { calls: 0, since: state.now };
  if (batch.calls < maxCalls && state.now - batch.since < maxTime && !state.unrecorded) {
    state.batch = { ...batch, calls: batch.calls + 1 };
    return true;
  }
  if (!task.isBusy(owner)) task.run(owner, endBatch, {}, { summary: 'Log' });
  return false;
}

/** An ordinary activity's result comes in a new workflow task, before any local call of that task has ended. */
export function startBatch(task: Task): void {
  const calls = task.localFlights.length;
  Object.assign(task.state, { batch: calls > 0 ? { calls, since: task.state.now } : undefined, unrecorded: undefined });
}

export function hasLocalWrites({ profile }: Task): boolean {
  return profile.tools.some(([, { local, write }]) => local && write);
}

/** Any other step begins with an ordinary activity, of which the history knows. */
export function wantsProbe(task: Task, { step }: StepRecord): boolean {
  const isLocal = 'tool' in step && step.when === undefined && !runsPerItem(step) && task.policy(step.tool).local;
  return isLocal === true && !task.state.probed?.[step.id] && hasLocalWrites(task);
}

/** While a replan waits, a fresh step's call only takes up what the ledger has. If that is nothing, the step is taken back. */
export function probeNextStep(task: Task): void {
  if (!hasLocalWrites(task) || task.state.works.some(({ fresh }) => fresh)) return;
  const record = task.schedule.takeToolStep((ready) => wantsProbe(task, ready));
  if (record) startStep(task, record);
}
