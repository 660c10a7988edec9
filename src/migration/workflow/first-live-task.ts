// No earlier history has the clock's marker, so the clock stays pending all through a replay, and ends in the first
// workflow task that a new worker runs. The frozen code runs in that task too, and must do what it will do in a replay.
import { type ActivateInput, workflowInfo } from '@temporalio/workflow';
import { getActivator } from '@temporalio/workflow/lib/global-attributes';
import { readClock } from '../../workflows/sdk/clock.js';
import { letEventsGoFirst } from './ordering.js';

type Job = NonNullable<ActivateInput['activation']['jobs']>[number];

/** Returns once the frozen code has done all that follows from that task's events. */
export async function firstLiveTask(): Promise<void> {
  const running = watchLocalActivities();
  const stopHolding = holdEarlyEvents();
  await readClock(0).catch(() => {});
  stopHolding();
  // A replay hands the clock over together with the events, and a live task after them, in any order with local reads.
  do {
    await Promise.allSettled(running);
    await letEventsGoFirst();
  } while (running.size > 0);
}

/** Temporal's SDK would put a local activity's marker behind the command that ends the run, which the server refuses. */
export function endingAfterLocalActivities<Args extends unknown[], Result>(
  workflow: (...args: Args) => Promise<Result>,
): (...args: Args) => Promise<Result> {
  return (...args) => {
    const running = watchLocalActivities();
    return workflow(...args).finally(() => workflowInfo().unsafe.isReplaying || Promise.allSettled(running));
  };
}

/** Callers get the same promises as without it, so that no code runs in another order. */
function watchLocalActivities(): Set<Promise<unknown>> {
  const running = new Set<Promise<unknown>>();
  getActivator().interceptors.outbound.push({
    scheduleLocalActivity(input, next) {
      const activity = next(input);
      const forget = (): boolean => running.delete(activity);
      running.add(activity);
      activity.then(forget, forget);
      return activity;
    },
  });
  return running;
}

/**
 * A query brings a new worker the events that no workflow task has taken yet, as if they were being replayed. The frozen
 * code would take them under an old clock and without its patches, so they are held back for their task. That needs the
 * clock to be pending: otherwise the task may bring nothing that they could go with.
 */
function holdEarlyEvents(): () => void {
  let { historyLength: lastLength, historySize: lastSize } = workflowInfo();
  let held: Job[] = [];
  let isHolding = true;
  getActivator().interceptors.internals.push({
    activate(input, next) {
      const jobs = input.activation.jobs ?? [];
      if (!isHolding || jobs.some((job) => job.queryWorkflow)) return next(input);
      const { historyLength, historySize, unsafe } = workflowInfo();
      // Only the start of a workflow task brings a new size, and old servers give none.
      const hasNoTask = historySize > 0 && historySize === lastSize && historyLength > lastLength;
      const isEarly = unsafe.isReplaying && hasNoTask && !jobs.some((job) => job.resolveActivity?.isLocal);
      [lastLength, lastSize] = [historyLength, historySize];
      if (!isEarly && held.length === 0) return next(input);
      const all = [...held, ...jobs];
      held = isEarly ? all : [];
      next({ ...input, activation: { ...input.activation, jobs: isEarly ? [] : messagesFirst(all) } });
    },
  });
  return () => {
    isHolding = false;
  };
}

/** The order in which Temporal gives the events of one task. */
function messagesFirst(jobs: Job[]): Job[] {
  const isMessage = (job: Job): boolean => Boolean(job.signalWorkflow ?? job.doUpdate);
  return [...jobs.filter(isMessage), ...jobs.filter((job) => !isMessage(job))];
}
