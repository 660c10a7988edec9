import type { Json } from '../json.js';
import type { ForTask } from './common.js';
import type { Value } from './values.js';

/** What another system has sent to a task. One name and ID count once. */
export interface OutsideEvent {
  name: string;
  value: Json;
  id: string;
}

/** Each event goes to one taker, which gets the same one however often it asks. */
export interface EventClaim {
  name: string;
  taker: string;
}

export interface EventActivities {
  saveEvents(input: ForTask & { events: OutsideEvent[] }): Promise<void>;
  /** For each claim, the value of the oldest event of its name that nobody else has taken. */
  takeEvents(input: ForTask & { claims: EventClaim[] }): Promise<(Value | null)[]>;
}
