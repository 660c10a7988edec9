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
