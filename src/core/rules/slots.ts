// A task's side of a resource's workflow: it queues for a slot, and gives it back.
import type { ToolPolicy } from '../contracts/calls.js';
import type { SlotNotice } from '../contracts/waits.js';
import { type Call, callsOf, type Slot, type SlotHolder } from '../machine/work.js';
import { resourceWorkflowId } from '../names.js';
import { activityJob, type Job, type Task } from './task.js';

interface SlotNeed {
  resource: NonNullable<ToolPolicy['resource']>;
  priority?: number;
  preemptible: boolean;
}

/** A read that has been pre-empted this often keeps its slot. */
const maxPreemptions = 2;
/** Time in a lease for the grant to arrive and for a dead worker to be noticed. */
const leaseMargin = 15_000;

const firstRepeat = 5_000;
const maxRepeat = 60_000;

const requestSlot = activityJob<'requestSlot', string>('requestSlot', {
  done(task, _, ticket) {
    const slot = findHolder(task, ticket)?.slot;
    // A resource's workflow that was terminated has forgotten its queue, and the ticket starts it again.
    if (slot) slot.askAt = task.now() + Math.min((slot.asked ?? 1) * firstRepeat, maxRepeat);
  },
  failed(task, reason, ticket) {
    const holder = findHolder(task, ticket);
    const { undoing } = task.state;
    if (!holder || holder.slot?.until !== undefined) return;
    releaseSlot(task, holder);
    if (holder === undoing) undoing.problem = reason.message;
    else (holder as Call).outcome = { kind: 'failed', reason, wrong: false };
  },
});

const release: Job<boolean> = { name: 'release' };

export const slotJobs = [requestSlot, release];

function findHolder({ state }: Task, ticket: string): SlotHolder | undefined {
  return [...state.works.flatMap(callsOf), state.undoing].find((holder) => holder?.slot?.ticket === ticket);
}

/** Whether the holder has been granted a slot. If it hasn't, it is in the resource's queue. */
export function hasSlot(task: Task, holder: SlotHolder, { resource, priority = 3, preemptible }: SlotNeed): boolean {
  // Not the run's ID, which a reset changes while it replays the notices for the old one.
  holder.slot ??= { ticket: `${task.begun.task}:${task.nextSerial()}`, resource: resource.name };
  const { slot } = holder;
  if (slot.until !== undefined) return true;
  const owner = `slot ${slot.ticket}`;
  if (task.isBusy(owner) || !task.hasReached(slot.askAt ?? 0)) return false;
  slot.asked = (slot.asked ?? 0) + 1;
  const ticket = {
    id: slot.ticket,
    taskId: task.id,
    owner: task.begun.root,
    resource: resource.name,
    limit: lowestLimit(task, resource),
    priority,
    preemptible: preemptible && (holder.preemptions ?? 0) < maxPreemptions,
    lease: 2 * resource.timeout + leaseMargin,
  };
  const input = { ticket, isRepeat: slot.asked > 1 };
  task.run(owner, requestSlot, input, { summary: `Queue for ${resource.name}`, about: slot.ticket });
  return false;
}

/** Names that are functions of the context can meet without the worker knowing beforehand. */
function lowestLimit({ profile }: Task, { name, limit }: SlotNeed['resource']): number {
  const stated = profile.tools.flatMap(([, { resource }]) => (resource?.name === name ? resource.limit : []));
  return Math.min(limit, ...stated);
}

export function releaseSlot(task: Task, holder: SlotHolder): void {
  const { slot } = holder;
  if (!slot) return;
  if (slot.preempted) holder.preemptions = (holder.preemptions ?? 0) + 1;
  holder.slot = undefined;
  sendRelease(task, slot);
}

function sendRelease(task: Task, { ticket, resource }: Pick<Slot, 'ticket' | 'resource'>): void {
  task.signal(`release ${++task.state.counts.flights}`, release, [
    resourceWorkflowId(resource),
    'ynuo.release',
    ticket,
  ]);
}

export function applySlotNotice(task: Task, { ticket, resource, notice, until }: SlotNotice): void {
  const slot = findHolder(task, ticket)?.slot;
  if (!slot) sendRelease(task, { ticket, resource });
  else if (notice === 'granted') slot.until = until;
  else slot.preempted = true;
}
