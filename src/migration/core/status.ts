import type { StepStatus } from '../../core/plans/plan.js';
import type { TaskState, TaskStatus, Wait } from '../../core/task.js';
import type { State, StepRecord } from './state.js';
import { labelOf } from './step-kinds.js';
import { blockerOf, callsOf, eventWaitsOf, hasUnknownOutcome, type Work, waitsOf } from './work.js';

export function waitingFor(state: State): Wait[] {
  if (state.ending) return [];
  const own = state.prompt && !state.prompt.verdict ? [state.prompt.wait] : [];
  return [...own, ...state.works.flatMap(waitsOf)];
}

/** How many requests the memo holds. */
export const waitsInMemo = 20;

/** The lifecycle state of a task that has begun and is not ending. */
export function workingState(state: State): TaskState {
  if (state.paused) return 'paused';
  if (state.prompt) return state.prompt.verdict ? state.phase : 'waiting_input';
  const onlyPeople = state.works.length > 0 && state.works.every((work) => blockerOf(work) === 'person');
  return state.phase === 'executing' && onlyPeople && !state.reviewing ? 'waiting_input' : state.phase;
}

/** Gives each step's status as people see it: a running step that only waits is `waiting`, or `unknown`. */
export function liveStatuses(state: State): (record: StepRecord) => StepStatus {
  const worksByStep = new Map<string, Work[]>();
  for (const work of state.works) worksByStep.set(work.stepId, [...(worksByStep.get(work.stepId) ?? []), work]);
  return ({ step, status }) => {
    const works = worksByStep.get(step.id);
    if (status !== 'running' || !works) return status;
    if (works.some(hasUnknownOutcome)) return 'unknown';
    return works.every(blockerOf) ? 'waiting' : 'running';
  };
}

export function statusOf(state: State): TaskStatus {
  const statusOfStep = liveStatuses(state);
  const waitsFor = new Map<string, string | undefined>();
  for (const work of state.works) waitsFor.set(work.stepId, waitsFor.get(work.stepId) ?? obstacleOf(work));
  return {
    state: state.lifecycle,
    steps: state.steps.map((record) => ({
      id: record.step.id,
      status: statusOfStep(record),
      label: labelOf(record.step),
      error: record.error,
      failedItems: record.failedItems,
      waitsFor: waitsFor.get(record.step.id),
      items: record.items && { done: record.items.done, total: record.items.total },
    })),
    waitingFor: waitingFor(state),
    orders: state.orders.length > 0 ? state.orders : undefined,
    record: state.record,
  };
}

/** What the work waits for, where `waitingFor` doesn't say. */
function obstacleOf(work: Work): string | undefined {
  if (work.stage.at === 'sleep') return `the time ${new Date(work.stage.until).toISOString()}`;
  const events = eventWaitsOf(work).map(({ name }) => `the event ${JSON.stringify(name)}`);
  if (events.length > 0) return events.join(' and ');
  const slot = callsOf(work).find((call) => call.slot && call.slot.until === undefined)?.slot;
  return slot && `a slot of the resource ${slot.resource}`;
}
