import type { Reason } from '../errors.js';
import type { ProgressData } from '../events.js';
import type { StepStatus } from '../plans/plan.js';
import { labelOf } from '../plans/step-kinds.js';
import type { TaskState, TaskStatus, Wait } from '../task.js';
import type { State, StepRecord } from './state.js';
import {
  blockerOf,
  callsOf,
  eventWaitsOf,
  hasUnknownOutcome,
  mayWait,
  type Work,
  waitsOf,
  whyBlocked,
} from './work.js';

export function waitingFor(state: State): Wait[] {
  if (state.ending) return [];
  const own = state.prompt && !state.prompt.verdict ? [state.prompt.wait] : [];
  return [...own, ...mayWait(state.works).flatMap(waitsOf)];
}

export function whyTaskBlocked({ ending, undoing, works }: State): Reason | undefined {
  if (ending) return undoing?.finished || !ending.rollback ? undefined : undoing?.block?.reason;
  return mayWait(works).reduce<Reason | undefined>((first, work) => first ?? whyBlocked(work), undefined);
}

/** Whether a status's warning is of a halt or a key in doubt. Unlike the others, it comes from a task that is served. */
export function holdsCalls(warning: Reason | undefined): boolean {
  return warning?.code === 'halted' || warning?.code === 'key_in_doubt';
}

/** How many requests the memo holds. */
export const waitsInMemo = 20;
/** How many of the latest orders, and entries of the record, a status has. */
export const ordersShown = 200;
export const recordShown = 50;

/** The lifecycle state of a task that has begun and is not ending. */
export function workingState(state: State): TaskState {
  if (state.paused) return 'paused';
  if (state.prompt) return state.prompt.verdict ? state.phase : 'waiting_input';
  const onlyPeople = state.works.length > 0 && state.works.every((work) => blockerOf(work) === 'person');
  return state.phase === 'executing' && onlyPeople && !state.reviewing ? 'waiting_input' : state.phase;
}

export function worksByStep({ works }: State): Map<string, Work[]> {
  const groups = new Map<string, Work[]>();
  for (const work of works) if (!groups.get(work.stepId)?.push(work)) groups.set(work.stepId, [work]);
  return groups;
}

/** A step's status as people see it: a running step that only waits is `waiting`, or `unknown`. */
function liveStatus({ status }: StepRecord, works?: Work[]): StepStatus {
  if (status !== 'running' || !works) return status;
  if (works.some(hasUnknownOutcome)) return 'unknown';
  return works.every(blockerOf) ? 'waiting' : 'running';
}

export function liveStatuses(state: State): (record: StepRecord) => StepStatus {
  const works = worksByStep(state);
  return (record) => liveStatus(record, works.get(record.step.id));
}

export function progressOfStep(record: StepRecord, works?: Work[]): ProgressData {
  const { error, items } = record;
  const skipped = items ? items.total - (items.run ?? items.total) - items.skipped.length : 0;
  return {
    status: liveStatus(record, works),
    error: error && { ...error },
    waitsFor: works?.reduce<string | undefined>((first, work) => first ?? obstacleOf(work), undefined),
    items: items && { done: items.done, total: items.total, skipped },
  };
}

export function statusOf(state: State): TaskStatus {
  const works = worksByStep(state);
  const warning = whyTaskBlocked(state);
  return {
    state: state.lifecycle,
    steps: state.steps.map((record) => {
      const { step, failedItems } = record;
      const { items, ...progress } = progressOfStep(record, works.get(step.id));
      const count = items && { done: items.done, total: items.total };
      return {
        id: step.id,
        label: labelOf(step),
        ...progress,
        failedItems: failedItems?.slice().sort((a, b) => a - b),
        items: count,
      };
    }),
    waitingFor: waitingFor(state),
    orders: state.orders.length > 0 ? state.orders : undefined,
    record: state.record,
    ...(warning && { warning }),
  };
}

const slotOf = 'a slot of the resource';

export function waitsForSlot({ waitsFor }: ProgressData): boolean {
  return waitsFor?.startsWith(slotOf) ?? false;
}

/** What the work waits for, where `waitingFor` doesn't say. */
function obstacleOf(work: Work): string | undefined {
  if (work.stage.at === 'sleep') return `the time ${new Date(work.stage.until).toISOString()}`;
  const events = eventWaitsOf(work).map(({ name }) => `the event ${JSON.stringify(name)}`);
  if (events.length > 0) return events.join(' and ');
  if (blockerOf(work) === 'replan') return 'a revision of the plan';
  const blocked = whyBlocked(work);
  if (blocked) return blocked.code === 'halted' ? 'a halt to be lifted' : 'another write with the same key';
  const slot = callsOf(work).find((call) => call.slot && call.slot.until === undefined)?.slot;
  return slot && `${slotOf} ${slot.resource}`;
}
