// What an operator does to a store's rules and tenants. A client that has the store calls these itself, as it does its reads.
import type { Reason } from '../errors.js';
import type { EraseResult } from '../tenants.js';

/** A halt holds the writes and undos that match all that it names. One that names nothing holds them all. */
export interface HaltScope {
  /** Its sub-agents are held too. */
  agent?: string;
  tool?: string;
  /** The principal's ID. */
  principal?: string;
}

export interface Halt extends HaltScope {
  id: string;
  reason: string;
  by?: string;
  /** ISO 8601. */
  at: string;
}

/** A write that holds a `once` key, or counts toward a cap. */
export interface Reservation {
  requestId: string;
  status: 'applied' | 'unknown';
  at: string;
  /** For a cap. */
  amount?: number;
  /** These are absent once the task has been pruned or erased. `key` is the `once` key or the cap's `by`, masked. */
  taskId?: string;
  tool?: string;
  cap?: string;
  key?: string;
}

/** How much of a cap is used, for one value of its `by`. */
export interface CapUse {
  name: string;
  /** Masked. It is absent where no call that is still kept says it. */
  by?: string;
  used: number;
  /** These two are as the latest call knew them. `per` is in milliseconds. */
  max: number;
  per?: number;
}

export interface Reservations {
  caps: CapUse[];
  /** The latest first. */
  writes: Reservation[];
}

/** What holds a call up: the ID of a halt, or the digest of a `once` key that is in doubt. */
export interface Obstacle {
  on: string;
  reason: Reason;
}

/** The root tasks that wait for what has just been taken out of their way. */
export type Waiters = { taskId: string; namespace: string }[];

export interface OperatorNote {
  by?: string;
  reason?: string;
}

export interface Controls {
  addHalt(input: Omit<Halt, 'at'>): Promise<Halt>;
  liftHalt(input: OperatorNote & { id: string }): Promise<Waiters>;
  listHalts(input: object): Promise<Halt[]>;
  /** Without a `scope`: every cap, and the writes that are in doubt. With `cap`, its use for every `by`. */
  listReservations(input: { scope?: string; cap?: string }): Promise<Reservations>;
  /** The ID of the root task that would settle the write itself, while it is open. */
  findSettler(input: { requestId: string }): Promise<string | null>;
  settleUnknown(input: OperatorNote & { requestId: string; outcome: 'happened' | 'absent' }): Promise<Waiters>;
  freeKey(input: OperatorNote & { scope: string; tool: string }): Promise<Waiters>;
}

/** Times are milliseconds since the epoch, and `until` is the first one that is left out. */
export interface UsageFilter {
  principal?: string;
  agent?: string;
  since?: number;
  until?: number;
}

/** A root task or a sub-agent's, as the store knows it. */
export interface StoredTask {
  key: string;
  root: string;
  taskId: string;
  namespace: string;
  taskQueue: string;
  startedAt: number;
  /** It has recorded its ending. */
  closed: boolean;
}

/** The store's part of `erase`. Each input names the principal, by which `erase` finds the workflow that served it. */
export interface ErasureActivities {
  /** A page of the principal's tasks, which is empty at the end. */
  listStoredTasks(input: { principal: string; after?: Pick<StoredTask, 'startedAt' | 'key'> }): Promise<StoredTask[]>;
  /** Removes root tasks with their sub-agents. */
  eraseTasks(input: { principal: string; roots: string[] }): Promise<{ usedResources: boolean }>;
  /** Removes what belongs to the principal and to no task. It refuses while they have a task in `namespace`. */
  eraseRemainder(input: {
    principal: string;
    namespace: string;
  }): Promise<Pick<EraseResult, 'notes' | 'templates' | 'unreached'>>;
}
