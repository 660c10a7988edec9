import type { Value } from '../../core/contracts/common.js';
import { noteEvents, uncheckedWaits } from '../core/decisions/outside-events.js';
import type { EventWait } from '../core/work.js';
import { reasonOf } from './activities.js';
import type { Task } from './task.js';
import { waitUntil } from './time.js';

/** At up to three bytes a character, with the last event that passes it, this fits a payload. */
const batchChars = 300_000;
const claimsAtOnce = 250;

/** Moves the oldest of the events that have arrived to the store. */
export async function saveEvents(task: Task): Promise<void> {
  const { arrivals = [] } = task.state;
  let chars = 0;
  const events = arrivals.slice(0, 200).filter((event) => {
    const fits = chars < batchChars;
    chars += JSON.stringify(event).length;
    return fits;
  });
  // A task that went on without its event would wait for it in silence.
  await task.runNow('saveEvents', { events }, { summary: 'Store events' }).catch((error) => task.fail(reasonOf(error)));
  arrivals.splice(0, events.length);
  noteEvents(task.state);
}

/** Asks the store for the events of all waits together, in the order in which they began. */
export async function deliverEvents(task: Task): Promise<void> {
  const { state } = task;
  const isDue = (): boolean => !task.continuingAsNew && !state.ending && uncheckedWaits(state).length > 0;
  for (;;) {
    while (!isDue()) await task.waitFor(isDue);
    const waits = uncheckedWaits(state).slice(0, claimsAtOnce);
    for (const wait of waits) wait.checked = true;
    const claims = waits.map(({ name, taker }) => ({ name, taker }));
    task.takingEvents = true;
    try {
      const values = await task.runNow('takeEvents', { claims }, { summary: 'Look for events' });
      for (const [index, wait] of waits.entries()) wait.value = values[index] ?? undefined;
    } catch (error) {
      task.fail(reasonOf(error));
    }
    task.takingEvents = false;
  }
}

/** Returns nothing where the time ran out first. */
export async function awaitEvent(task: Task, wait: EventWait): Promise<Value | undefined> {
  const hasCome = (): boolean => wait.value !== undefined;
  await (wait.until === undefined ? task.waitFor(hasCome) : waitUntil(wait.until, hasCome));
  // The event may have been sent in time, and be on its way through the store.
  wait.checked = false;
  await task.waitFor(() => hasCome() || (wait.checked === true && !task.takingEvents && !task.state.arrivals?.length));
  return wait.value;
}
