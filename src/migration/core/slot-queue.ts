import type { SlotTicket } from '../../core/contracts/waits.js';

export interface Waiter extends SlotTicket {
  since: number;
}

export interface Holder extends SlotTicket {
  until: number;
  /** When to look whether its task still lives. */
  checkAt: number;
  /** It has been asked to give the slot up. */
  preempted?: boolean;
}

export interface SlotQueue {
  limit: number;
  waiters: Waiter[];
  holders: Holder[];
}

/** A waiter gains one level of priority in this time, so that low priority doesn't starve. */
const agingInterval = 5_000;

export function agedPriority(waiter: Waiter, now: number): number {
  return waiter.priority - Math.floor((now - waiter.since) / agingInterval);
}

/** Who gets a free slot: by aged priority, then the task that holds fewest, then first come. */
export function nextHolder({ limit, waiters, holders }: SlotQueue, now: number): Waiter | undefined {
  if (holders.length >= limit) return undefined;
  const held = (waiter: Waiter): number => holders.filter((holder) => holder.owner === waiter.owner).length;
  const wouldHoldAll = (waiter: Waiter): boolean => limit > 1 && held(waiter) === limit - 1;
  const fair = waiters.filter((waiter) => !wouldHoldAll(waiter));
  return [...(fair.length > 0 ? fair : waiters)].sort(
    (a, b) => agedPriority(a, now) - agedPriority(b, now) || held(a) - held(b) || a.since - b.since,
  )[0];
}

/** The running read that should make way: one for each waiter of higher priority, least important first. */
export function nextToPreempt({ limit, waiters, holders }: SlotQueue): Holder | undefined {
  if (holders.length < limit) return undefined;
  const [victim] = holders
    .filter((holder) => holder.preemptible && !holder.preempted)
    .sort((a, b) => b.priority - a.priority);
  if (!victim) return undefined;
  const urgent = waiters.filter((waiter) => waiter.priority < victim.priority && waiter.owner !== victim.owner);
  // No task gets every slot while another waits, so freeing more for it would only waste a read.
  const shares = new Map<string, number>();
  const fits = ({ owner }: SlotTicket): boolean => {
    const share = (shares.get(owner) ?? 0) + 1;
    shares.set(owner, share);
    return share <= Math.max(limit - 1, 1);
  };
  holders.forEach(fits);
  return urgent.filter(fits).length > holders.filter((holder) => holder.preempted).length ? victim : undefined;
}
