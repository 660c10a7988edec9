// Asks the store for the events that steps and calls wait for.
import type { EventClaim } from '../contracts/waits.js';
import { uncheckedWaits } from '../decisions/outside-events.js';
import { type EventWait, eventWaitsOf } from '../machine/work.js';
import { activityJob, type Task } from './task.js';

const claimsAtOnce = 250;
const owner = 'events';

const takeEvents = activityJob<'takeEvents', EventClaim[]>('takeEvents', {
  done({ state }, values, claims) {
    const waits = new Map(state.works.flatMap(eventWaitsOf).map((wait) => [wait.taker, wait]));
    for (const [index, { name, taker }] of claims.entries()) {
      const wait = waits.get(taker);
      if (wait?.name === name) wait.value = values[index] ?? undefined;
    }
  },
  failed: (task, reason) => task.fail(reason),
});

export const eventJobs = [takeEvents];

/** For all waits together, in the order in which they began. */
export function deliverEvents(task: Task): void {
  if (task.state.ending || task.isDraining || task.isBusy(owner)) return;
  const waits = uncheckedWaits(task.state).slice(0, claimsAtOnce);
  if (waits.length === 0) return;
  for (const wait of waits) wait.checked = true;
  const claims = waits.map(({ name, taker }) => ({ name, taker }));
  task.run(owner, takeEvents, { claims }, { summary: 'Look for events', about: claims });
}

/** Whether the event has come, or certainly did not come in time. */
export function isOver(task: Task, wait: EventWait): boolean {
  if (wait.value) return true;
  if (wait.until === undefined || !task.hasReached(wait.until)) return false;
  // The event may have been sent in time, and be on its way through the store.
  if (!wait.expired) Object.assign(wait, { expired: true, checked: false });
  return wait.checked === true && !task.isBusy(owner) && !task.state.arrivals?.length && task.hasSynced();
}
