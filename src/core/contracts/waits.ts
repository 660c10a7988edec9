import type { Json } from '../json.js';
import type { ForTask, Value } from './common.js';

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

export interface SlotTicket {
  /** Unique to one call's wait for a slot. */
  id: string;
  /** The workflow to signal. */
  taskId: string;
  /** The root task, among which slots are shared fairly. */
  owner: string;
  resource: string;
  limit: number;
  /** 1 goes first and 5 last. */
  priority: number;
  /** A read may be asked to give its slot up. */
  preemptible: boolean;
  /** Milliseconds after which the slot comes back, even from a holder that is never heard from again. */
  lease: number;
}

/** The payload of the `ynuo.slot` signal, from a resource's workflow to a task. */
export interface SlotNotice {
  ticket: string;
  resource: string;
  notice: 'granted' | 'preempted';
  /** The end of the lease. */
  until: number;
}
