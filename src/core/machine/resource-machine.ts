// Hands out the slots of one resource to tasks on any worker. It ends when nobody has needed it for a while.

import { isWellFormed } from '../commands/internal-signals.js';
import type { SlotNotice, SlotTicket } from '../contracts/waits.js';
import { type Command, type Input, type Machine, timerFor } from './machine.js';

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

export interface ResourceState extends SlotQueue {
  version: 2;
  now: number;
  timers: number[];
  /** The ticket of each notice that is on its way, by the notice's ID. */
  notices: Record<string, string>;
  serial: number;
  lastUsed: number;
}

export const resourceSignals = ['ynuo.ticket', 'ynuo.release'];

const firstCheck = 5_000;
const idleTime = 60_000;

export function initialResource(
  { limit, waiters, holders }: SlotQueue = { limit: 1, waiters: [], holders: [] },
): ResourceState {
  return { version: 2, limit, waiters, holders, now: 0, timers: [], notices: {}, serial: 0, lastUsed: 0 };
}

function drop(state: ResourceState, ticket: unknown): void {
  state.waiters = state.waiters.filter(({ id }) => id !== ticket);
  state.holders = state.holders.filter(({ id }) => id !== ticket);
}

function take(state: ResourceState, input: Input): void {
  state.now = Math.max(state.now, input.at, input.type === 'timer' ? input.due : 0);
  if (input.type !== 'timer' && input.type !== 'sync') state.lastUsed = state.now;
  if (input.type === 'start') state.timers = [];
  else if (input.type === 'timer') state.timers = state.timers.filter((due) => due !== input.due);
  else if (input.type === 'result') {
    // A notice that can't be delivered shows that the holder's task is gone.
    if (!input.result) drop(state, state.notices[input.id]);
    delete state.notices[input.id];
  } else if (input.type === 'signal' && input.name === 'ynuo.release') drop(state, input.args[0]);
  else if (input.type === 'signal' && isWellFormed(input.name, input.args[0])) {
    const ticket = input.args[0] as SlotTicket;
    const isKnown = [...state.waiters, ...state.holders].some(({ id }) => id === ticket.id);
    if (!isKnown) state.waiters.push({ ...ticket, since: state.now });
  }
}

function handOut(state: ResourceState): Command[] {
  const { now } = state;
  const commands: Command[] = [];
  const notify = ({ id: ticket, taskId, resource, until }: Holder, notice: SlotNotice['notice']): void => {
    const id = `notice ${++state.serial}`;
    state.notices[id] = ticket;
    commands.push({
      type: 'signal',
      id,
      workflowId: taskId,
      name: 'ynuo.slot',
      args: [{ ticket, resource, notice, until }],
    });
  };
  for (const holder of state.holders) {
    if (holder.until <= now) drop(state, holder.id);
    else if (holder.checkAt <= now) {
      holder.checkAt = now + Math.max(firstCheck, Math.ceil((now - (holder.until - holder.lease)) / 2));
      notify(holder, 'granted');
    }
  }
  // Workers of two deploys, or of two agents, may state different limits.
  const tickets = [...state.waiters, ...state.holders];
  state.limit = tickets.reduce((lowest, { limit }) => Math.min(lowest, limit), tickets[0]?.limit ?? 1);
  for (let next = nextHolder(state, now); next; next = nextHolder(state, now)) {
    drop(state, next.id);
    // It keeps the priority that it earned by waiting, or it would be pre-empted at once.
    const holder = { ...next, priority: agedPriority(next, now), until: now + next.lease, checkAt: now + firstCheck };
    state.holders.push(holder);
    notify(holder, 'granted');
  }
  for (let victim = nextToPreempt(state); victim; victim = nextToPreempt(state)) {
    victim.preempted = true;
    notify(victim, 'preempted');
  }
  return commands;
}

function step(state: ResourceState, input: Input): Command[] {
  take(state, input);
  if (input.more) return [];
  if (input.type !== 'sync') return [{ type: 'sync' }];
  const isQuiet = Object.keys(state.notices).length === 0;
  if (input.history !== 'short') return isQuiet ? [{ type: 'continue', args: [state] }] : [];
  const commands = handOut(state);
  const idleUntil = state.lastUsed + idleTime;
  if (state.holders.length === 0 && isQuiet && idleUntil <= state.now) return [{ type: 'end' }];
  const checks = state.holders.map(({ until, checkAt }) => Math.min(until, checkAt));
  // While a notice is on its way, its outcome wakes the workflow.
  const due = checks.length > 0 ? Math.min(...checks) : isQuiet ? idleUntil : Number.POSITIVE_INFINITY;
  return [...commands, ...timerFor(state.timers, due)];
}

export const resourceMachine: Machine<ResourceState> = { step };
