import { resultKey } from '../../../core/contracts/common.js';
import type { Reason } from '../../../core/errors.js';
import { clip } from '../../../core/json.js';
import { dependenciesOf } from '../../../core/plans/references.js';
import { isSatisfied, type StepRecord } from '../state.js';
import { kindOf } from '../step-kinds.js';
import { type Finish, type Work, workName } from '../work.js';
import { requestReplan } from './replanning.js';
import type { TaskMachine } from './task-machine.js';

/** Failures that end the task at once: no replan is tried, and `onError: 'continue'` doesn't apply. */
const endsTask = new Set(['max_tokens', 'max_cost', 'max_iterations', 'unknown_outcome']);

// The log has every error in full. The state must fit a payload even when all of 10,000 steps fail.
const errorsKept = 100;
const failedItemsKept = 1_000;

/** Records finished work in its step's record. Returns `join` when that was the last item of a `forEach` step. */
export function finishWork(task: TaskMachine, work: Work, how: Finish): 'join' | undefined {
  const { state, schedule } = task;
  const record = schedule.record(work.stepId);
  state.works.splice(state.works.indexOf(work), 1);
  task.changed = true;
  if (how.at === 'expanded') return void schedule.expand(work.stepId);

  keepTaint(task, record, work);
  if (how.at === 'completed' && state.plan?.origin === 'mode') state.answered = work;
  if (how.at === 'completed') state.values[resultKey(work.stepId, work.item)] = how.value;
  else if (how.reason) keepError(task, record, work, how.reason, how.at);

  if (how.at === 'failed' && work.item !== undefined && record.items) {
    record.items.failed = (record.items.failed ?? 0) + 1;
    if (record.items.failed <= failedItemsKept) record.failedItems = [...(record.failedItems ?? []), work.item];
  }
  if (how.at === 'failed' && (record.step.onError !== 'continue' || endsTask.has(how.reason.code))) {
    return void failStep(task, record, work, how);
  }
  if (work.item === undefined || !record.items) return void settleStep(task, record, how.at);
  record.items.done += 1;
  return record.status === 'running' && record.items.done === record.items.total ? 'join' : undefined;
}

function settleStep(task: TaskMachine, record: StepRecord, ending: 'completed' | 'skipped' | 'failed'): void {
  const { id } = record.step;
  const { failed = 0, run } = record.items ?? {};
  // A `forEach` step of which no item worked has failed, though `onError: 'continue'` lets the plan go on.
  const status = ending === 'completed' && failed > 0 && failed === run ? 'failed' : ending;
  record.status = status;
  record.failedItems?.sort((a, b) => a - b);
  if (failed > 0) {
    const message = `${failed} of ${run ?? record.items?.total} items failed. ${record.error?.message ?? ''}`.trim();
    record.error = { code: record.error?.code ?? 'items_failed', message };
  }
  task.state.counts.sinceReview += 1;
  if (isSatisfied(record)) task.schedule.release(id);
  // A failure has been logged already, and a tool step's one call has logged itself.
  const isOneCall = kindOf(record.step) === 'tool' && record.step.forEach === undefined;
  const logged = ending === 'failed' || (ending === 'completed' && isOneCall);
  if (!logged) task.log('step', `Step "${id}" ${status}.`, { stepId: id, data: { status } });
}

function failStep(
  task: TaskMachine,
  record: StepRecord,
  work: Work,
  { reason, final }: Finish & { at: 'failed' },
): void {
  const first = record.status === 'running';
  record.status = reason.code === 'unknown_outcome' ? 'unknown' : 'failed';
  const whole = { code: reason.code, message: `Step "${workName(work)}" failed: ${reason.message}` };
  if (final || record.step.onError === 'stop' || endsTask.has(reason.code)) task.fail(whole);
  else if (first) requestReplan(task, { cause: 'failure', reason: whole.message, otherwise: whole });
}

function keepError(task: TaskMachine, record: StepRecord, work: Work, reason: Reason, status: string): void {
  const message = work.item === undefined ? reason.message : `Item ${work.item}: ${reason.message}`;
  task.log('step', `Step "${workName(work)}" ${status}: ${reason.message}`, {
    stepId: work.stepId,
    data: { status, code: reason.code },
  });
  if (record.error) record.error.message = clip(`${record.error.message} ${message}`, 1_500);
  else if (task.state.counts.errors++ < errorsKept) record.error = { code: reason.code, message: clip(message, 1_500) };
}

function keepTaint(task: TaskMachine, record: StepRecord, work: Work): void {
  if (!work.untrusted) return;
  const passesOnChoice = dependenciesOf(record.step).some((id) => task.schedule.record(id).taint === 'choice');
  const chosen = 'instruction' in record.step || passesOnChoice || record.taint === 'choice';
  record.taint = chosen ? 'choice' : 'content';
}
