// The requests of one worker that wait for one model. They go by priority, then by turns among principals, then by age.
// They wait inside their activities, which costs no retry, but in at most half of the worker's slots. The rest go back
// to Temporal until about when their turn comes.
import { LRUCache } from 'lru-cache';
import { Throttled } from '../../platform/model/failure.js';
import { RetryLater } from '../retries.js';
import type { Runtime } from '../task-context.js';
import { ModelLimit, type SentRequest } from './rate-limit.js';

interface Place {
  /** When its activity was first scheduled, so that it keeps its place through a retry and on another worker. */
  since: number;
  priority: number;
  principal: string;
}

export interface Ticket extends Place {
  key: string;
  /** Why it waits, for a failure or a retry. */
  reason: string;
  /** After a refusal, the time that the provider asked for. */
  notBefore: number;
  /** Where it has somewhere else to go, the time at which it leaves. */
  leavesAt: number;
  isHopeless(limit: ModelLimit): boolean;
}

interface Waiter extends Ticket {
  admit(): void;
  dismiss(error: unknown): void;
}

/** A request has given up waiting. */
export class NotServed extends Error {}

/** Temporal's own default, for a worker whose slots Ynuo doesn't know. */
const assumedSlots = 100;
/** Longer waits are cheaper outside an activity. A pause of all must be longer, as it would cost each of them a retry. */
const maxWaitInSlot = { own: 5_000, ofAll: 60_000 };

const queuesOf = new WeakMap<Runtime, { all: LRUCache<string, ModelQueue>; busy: Set<ModelQueue> }>();

export function modelQueue(runtime: Runtime, model: string): ModelQueue {
  const queues = queuesOf.get(runtime) ?? { all: new LRUCache({ max: 10_000 }), busy: new Set() };
  const queue = queues.all.get(model) ?? new ModelQueue(runtime, new ModelLimit(runtime.store, model), queues.busy);
  queuesOf.set(runtime, queues);
  queues.all.set(model, queue);
  return queue;
}

class ModelQueue {
  private readonly waiters = new Set<Waiter>();
  /** Those that were sent back to Temporal. They may return to another worker. */
  private readonly away = new Map<string, Place & { returnsAt: number }>();
  /** Since when requests have had to wait, how many were served meanwhile, and when each principal last had a turn. */
  private backlog?: { since: number; served: number; turns: LRUCache<string, number> };
  private lastTurn = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly runtime: Runtime,
    private readonly limit: ModelLimit,
    /** The worker's queues in which anyone waits. */
    private readonly busy: Set<ModelQueue>,
  ) {}

  /** Sends a request in its turn. Throws what that throws, the signal's reason, `RetryLater` or `NotServed`. */
  async send<T>(ticket: Ticket, signal: AbortSignal, request: () => Promise<T>): Promise<T> {
    const { limit } = this;
    if (limit.running.size + this.waiters.size === 0) await limit.catchUp();
    const sent = await this.turnOf(ticket, signal);
    try {
      const reply = await request().finally(() => limit.running.delete(sent));
      limit.served();
      if (this.backlog) this.backlog.served += 1;
      return reply;
    } catch (error) {
      if (error instanceof Throttled) ticket.notBefore = Date.now() + limit.refused(error, sent, this.busyFor);
      throw error;
    } finally {
      this.advance();
    }
  }

  private get busyFor(): number {
    return this.backlog ? Date.now() - this.backlog.since : 0;
  }

  private get room(): number {
    return Math.floor((this.runtime.activitySlots ?? assumedSlots) / 2);
  }

  private turnOf(ticket: Ticket, signal: AbortSignal): Promise<SentRequest> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const abort = (): void => waiter.dismiss(signal.reason);
      const leave = (): void => {
        this.waiters.delete(waiter);
        signal.removeEventListener('abort', abort);
      };
      const waiter: Waiter = {
        ...ticket,
        admit: () => {
          leave();
          resolve(this.limit.start());
        },
        dismiss(error) {
          leave();
          reject(error);
        },
      };
      signal.addEventListener('abort', abort);
      this.away.delete(ticket.key);
      this.waiters.add(waiter);
      this.advance();
    });
  }

  private advance(): void {
    const { limit, waiters, busy } = this;
    while (limit.hasRoom && this.admitNext());
    for (const waiter of waiters) this.review(waiter);
    if (waiters.size > 0) busy.add(this);
    else busy.delete(this);
    this.freeSlots();
    if (waiters.size > 0) this.backlog ??= { since: Date.now(), served: 0, turns: new LRUCache({ max: 1_000 }) };
    else if (limit.hasRoom || limit.running.size === 0) this.backlog = undefined;
    void limit.share(waiters.size > 0 ? Math.min(...[...waiters].map(({ priority }) => priority)) : undefined);
    clearTimeout(this.timer);
    if (waiters.size + limit.running.size > 0)
      this.timer = setTimeout(() => this.advance(), waiters.size > 0 ? 50 : 1_000);
  }

  private admitNext(): boolean {
    const turns = this.backlog?.turns;
    const waitsSince = ({ principal, since }: Ticket): number => Math.max(turns?.get(principal) ?? 0, since);
    const [next] = [...this.waiters]
      .filter(({ notBefore }) => notBefore <= Date.now())
      .sort((a, b) => a.priority - b.priority || waitsSince(a) - waitsSince(b) || a.since - b.since);
    if (!next) return false;
    // Turns within one millisecond need an order too.
    this.lastTurn = Math.max(Date.now(), this.lastTurn + 0.01);
    turns?.set(next.principal, this.lastTurn);
    next.admit();
    return true;
  }

  private review(waiter: Waiter): void {
    const now = Date.now();
    if (Math.max(now, waiter.notBefore, this.limit.reopensAt) > waiter.leavesAt || waiter.isHopeless(this.limit))
      waiter.dismiss(new NotServed(waiter.reason));
    else if (this.runtime.isDraining?.()) this.sendAway(waiter, now);
    else if (waiter.notBefore - now > maxWaitInSlot.own || this.limit.reopensAt - now > maxWaitInSlot.ofAll)
      this.sendAway(waiter, this.limit.reopensAt);
  }

  /** The last in line of the longest queue leaves, so that an urgent request or another principal's always gets in. */
  private freeSlots(): void {
    const queues = [...this.busy].sort((a, b) => b.waiters.size - a.waiters.size);
    if (queues.reduce((sum, { waiters }) => sum + waiters.size, 0) > this.room) queues[0]?.sendLastAway();
  }

  private sendLastAway(): void {
    const now = Date.now();
    const present = countByLane(this.waiters);
    const count = (ticket: Ticket): number => present.get(laneOf(ticket))?.count ?? 0;
    const [last] = [...this.waiters].sort(
      (a, b) => b.priority - a.priority || count(b) - count(a) || b.since - a.since,
    );
    if (!last) return;
    const all = [...this.waiters, ...this.away.values()];
    const place = all.filter((other) => other.since <= last.since && laneOf(other) === laneOf(last)).length;
    let ahead = 0;
    for (const { priority, count } of countByLane(all).values())
      ahead += priority < last.priority ? count : priority === last.priority ? Math.min(count, place) : 0;
    const pace = Math.max(this.busyFor, 500) / Math.max(this.backlog?.served ?? 0, this.limit.running.size, 1);
    // The pace is a guess, which is trusted further the longer the wait has lasted, if anyone was served.
    const furthest = Math.min(Math.max(10_000, 4 * (now - last.since)), this.backlog?.served ? 600_000 : 30_000);
    const delay = Math.min(Math.max((ahead - this.room / 2) * pace, 1_000), furthest);
    this.sendAway(last, Math.max(now + delay, this.limit.reopensAt));
  }

  private sendAway(waiter: Waiter, until: number): void {
    const returnsAt = Math.max(Math.min(until, waiter.leavesAt), waiter.notBefore);
    const { key, since, priority, principal } = waiter;
    for (const [other, place] of this.away) if (place.returnsAt < Date.now() - 1_000) this.away.delete(other);
    this.away.set(key, { since, priority, principal, returnsAt });
    waiter.dismiss(new RetryLater(waiter.reason, Math.max(returnsAt - Date.now(), 1)));
  }
}

function laneOf({ priority, principal }: Place): string {
  return `${priority}:${principal}`;
}

function countByLane(places: Iterable<Place>): Map<string, { priority: number; count: number }> {
  const lanes = new Map<string, { priority: number; count: number }>();
  for (const place of places)
    lanes.set(laneOf(place), { priority: place.priority, count: (lanes.get(laneOf(place))?.count ?? 0) + 1 });
  return lanes;
}
