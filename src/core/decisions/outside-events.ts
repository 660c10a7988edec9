// Outside events are kept in the store. The workflow only knows when it is worth asking for one.

import type { OutsideEvent } from '../contracts/waits.js';
import { YnuoError } from '../errors.js';
import type { Json } from '../json.js';
import { ceilings } from '../limits.js';
import type { State } from '../machine/state.js';
import { type EventWait, eventWaitsOf, mayWait } from '../machine/work.js';
import { isFilledText } from '../predicates.js';

export const eventNameForms = `a text of 1 to ${ceilings.eventNameChars} characters`;

export function isEventName(value: unknown): boolean {
  return isFilledText(value) && value.length <= ceilings.eventNameChars;
}

/** Throws `invalid_command`. */
export function readEvent({
  name,
  value = null,
  id,
}: Record<string, unknown>): Omit<OutsideEvent, 'id'> & { id?: string } {
  const refuse = (problem: string): never => {
    throw new YnuoError('invalid_command', problem);
  };
  if (!isEventName(name)) refuse(`An event's "name" must be ${eventNameForms}.`);
  if (id !== undefined && id !== null && !isEventName(id)) refuse(`An event's "id" must be ${eventNameForms}.`);
  if (JSON.stringify(value).length > ceilings.verdictChars)
    refuse(
      `An event's value may have ${ceilings.verdictChars} characters. Send an address from which a tool can read the rest.`,
    );
  return { name: name as string, value: value as Json, id: (id ?? undefined) as string | undefined };
}

export function uncheckedWaits({ works }: State): EventWait[] {
  return mayWait(works)
    .flatMap(eventWaitsOf)
    .filter(({ checked, value }) => !checked && !value);
}

/** Every wait looks again, since it knows its event's name only in masked form. */
export function noteEvents(state: State): void {
  state.events = (state.events ?? 0) + 1;
  for (const wait of state.works.flatMap(eventWaitsOf)) wait.checked = false;
}
