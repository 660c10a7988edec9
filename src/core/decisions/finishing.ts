import { resultKey } from '../contracts/common.js';
import type { Reason } from '../errors.js';
import { clip } from '../json.js';
import { isSatisfied, type StepRecord, setValue } from '../machine/state.js';
import { type Finish, type Work, workName } from '../machine/work.js';
import { isGroup } from '../plans/groups.js';
import type { StepStatus } from '../plans/plan.js';
import { kindOf } from '../plans/step-kinds.js';
import { hasUntrustedContent, joinTaints } from '../plans/taint.js';
import { taintOfWork } from './call-context.js';
import { requestReplan } from './replanning.js';
import { endTurn, recordsWithin } from './rounds.js';
import { addWork } from './scheduling.js';
import type { TaskMachine } from './task-machine.js';

/** Failures that end the task at once: no replan is tried, and `onError: 'continue'` doesn't apply. */
const endsTask = new Set(['max_tokens', 'max_cost', 'max_iterations', 'unknown_outcome']);

// The log has every error in full. The state must fit a payload even when all of 10,000 steps fail.
const errorsKept = 100;
const failedItemsKept = 1_000;

/** Records finished work in its step's record. After the last item or step of a round, the next work follows. */
export function finishWork(task: TaskMachine, work: Work, how: Finish): void {
  const { state, schedule } = task;
  const record = schedule.record(work.stepId);
  state.works.splice(state.works.indexOf(work), 1);
  task.changed = true;
  if (how.at === 'expanded') {
    // Its count of items is news, even while a pause keeps them from starting.
    if (!state.logged.steps.some(([id]) => id === work.stepId)) state.logged.steps.push([work.stepId, '']);
    if (isGroup(record.step)) record.taint = joinTaints(record.taint, taintOfWork(task, work));
    return void schedule.expand(work.stepId);
  }

  record.taint = joinTaints(record.taint, taintOfWork(task, work));
  record.waits = state.waits;
  if (how.at === 'completed' && state.plan?.origin === 'mode') state.answered = work;
  const items = work.item === undefined ? undefined : record.items;
  const { group } = record.step;
  if (how.at === 'completed') setValue(state, resultKey(work.stepId, items && work.item), how.value);
  else if (how.reason) keepError(task, record, work, how.reason, how.at);

  if (how.at === 'failed' && work.item !== undefined) {
    if (items) items.failed = (items.failed ?? 0) + 1;
    if ((record.failedItems?.length ?? 0) < failedItemsKept)
      record.failedItems = [...(record.failedItems ?? []), work.item];
  }
  if (how.at === 'failed' && (record.step.onError !== 'continue' || endsTask.has(how.reason.code))) {
    return void failStep(task, record, work, how);
  }
  if (items) {
    items.done += 1;
    if (record.status === 'running' && items.done === items.total) addWork(task, work.stepId, { at: 'join' });
  } else if (group !== undefined) {
    if (endTurn(task, record, how.at === 'completed' ? how.value : undefined)) addWork(task, group, { at: 'round' });
  } else {
    for (const member of recordsWithin(task, record)) settleMember(task, member, how.at);
    settleStep(task, record, how.at);
  }
}

function settleMember(task: TaskMachine, record: StepRecord, ending: 'completed' | 'skipped' | 'failed'): void {
  const hasOnlyFailed = !record.hasRun && record.failedItems !== undefined;
  Object.assign(record, { turn: undefined, items: undefined, status: hasOnlyFailed ? 'failed' : ending });
  record.failedItems?.sort((a, b) => a - b);
  logEnd(task, record);
}

function settleStep(task: TaskMachine, record: StepRecord, ending: 'completed' | 'skipped' | 'failed'): void {
  const { id, forEach, acceptance, assumes } = record.step;
  const { failed = 0, run } = record.items ?? {};
  // A `forEach` step of which no item worked has failed, though `onError: 'continue'` lets the plan go on.
  const status = ending === 'completed' && failed > 0 && failed === run ? 'failed' : ending;
  record.status = status;
  record.failedItems?.sort((a, b) => a - b);
  if (failed > 0) {
    const message = `${failed} of ${run ?? record.items?.total} items failed. ${record.error?.message ?? ''}`.trim();
    record.error = { code: record.error?.code ?? 'items_failed', message };
  }
  if (kindOf(record.step) !== 'value') task.state.counts.sinceReview += 1;
  if (isSatisfied(record)) task.schedule.release(id);
  // A failure has been logged already, and a tool step's one call has logged itself.
  const isOneCall = kindOf(record.step) === 'tool' && forEach === undefined && !acceptance && !assumes;
  if (ending === 'skipped' || (ending === 'completed' && !isOneCall)) logEnd(task, record);
}

/** With its result, so that the task can be rerun from the store alone. */
function logEnd(task: TaskMachine, record: StepRecord): void {
  const { step, status } = record;
  const { id } = step;
  const value = task.state.values[resultKey(id)];
  const result = value && ('inline' in value ? { output: value.inline } : { outputRef: value.ref });
  const data = { status, ...result, ...(hasUntrustedContent(record.taint) && { untrusted: true }) };
  task.log('step', `Step "${id}" ${status}.`, { stepId: id, data });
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

function keepError(task: TaskMachine, record: StepRecord, work: Work, reason: Reason, status: StepStatus): void {
  const message = work.item === undefined ? reason.message : `Item ${work.item}: ${reason.message}`;
  task.log('step', `Step "${workName(work)}" ${status}: ${reason.message}`, {
    stepId: work.stepId,
    data: { status, item: work.item, code: reason.code, error: clip(reason.message, 1_500) },
  });
  if (record.error) record.error.message = clip(`${record.error.message} ${message}`, 1_500);
  else if (task.state.counts.errors++ < errorsKept) record.error = { code: reason.code, message: clip(message, 1_500) };
}
