import { CancellationScope, condition } from '@temporalio/workflow';
import type { ToolPolicy } from '../../core/contracts/calls.js';
import type { SlotNotice } from '../../core/contracts/waits.js';
import { resourceWorkflowId } from '../../core/names.js';
import { callsOf, type Slot, type SlotHolder } from '../core/work.js';
import { releaseSignal } from './messages.js';
import { signalIfOpen } from './signals.js';
import type { Task } from './task.js';

export interface SlotNeed {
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

function holdersOf({ state }: Task): SlotHolder[] {
  return [...state.works.flatMap(callsOf), ...(state.undoing ? [state.undoing] : [])];
}

export function applySlotNotice(task: Task, { ticket, resource, notice, until }: SlotNotice): void {
  const slot = holdersOf(task).find((holder) => holder.slot?.ticket === ticket)?.slot;
  if (!slot) task.unwantedSlots.push({ ticket, resource });
  else if (notice === 'granted') slot.until = until;
  else slot.preempted = true;
}

/** Runs `use` with a slot of the resource. Returns without running it if the task stops first. */
export async function withSlot(
  task: Task,
  holder: SlotHolder,
  { resource, priority = 3, preemptible }: SlotNeed,
  use: (scope: CancellationScope, until?: number) => Promise<void>,
): Promise<void> {
  const undoing = holder === task.state.undoing;
  const stopped = (): boolean => !undoing && Boolean(task.state.paused || task.state.ending);
  if (!holder.slot) await task.waitFor(() => !stopped());
  // Not the run's ID, which a reset changes while it replays the notices for the old one.
  holder.slot ??= { ticket: `${task.begun.task}:${task.nextSerial()}`, resource: resource.name };
  const { slot } = holder;
  const ticket = {
    id: slot.ticket,
    taskId: task.id,
    owner: task.begun.root,
    resource: resource.name,
    limit: resource.limit,
    priority,
    preemptible: preemptible && (holder.preemptions ?? 0) < maxPreemptions,
    lease: 2 * resource.timeout + leaseMargin,
  };
  const request = (): Promise<void> =>
    task.runAlways('requestSlot', { ticket }, { summary: `Queue for ${resource.name}` });
  if (!slot.queued) await request();
  slot.queued = true;
  const isOver = (): boolean => slot.until !== undefined || stopped();
  if (isOver() || !task.patched('repeatedTickets')) await condition(isOver);
  // A resource's workflow that was terminated has forgotten its queue, and the ticket starts it again.
  else
    for (let wait = firstRepeat; !(await condition(isOver, wait)); wait = Math.min(wait + firstRepeat, maxRepeat))
      await request();
  if (!stopped() && !slot.preempted) {
    const scope = new CancellationScope();
    void condition(() => slot.preempted === true || holder.slot !== slot).then(() => slot.preempted && scope.cancel());
    await use(scope, slot.until);
  }
  if (slot.preempted) holder.preemptions = (holder.preemptions ?? 0) + 1;
  holder.slot = undefined;
  await release(task, slot);
}

export async function release(task: Task, { ticket, resource }: Pick<Slot, 'ticket' | 'resource'>): Promise<void> {
  await signalIfOpen(task, resourceWorkflowId(resource), releaseSignal, ticket);
}

/** Releases the slots of calls that the task's ending cut short. */
export async function releaseAll(task: Task): Promise<void> {
  for (const call of task.state.works.flatMap(callsOf)) {
    const { slot } = call;
    call.slot = undefined;
    if (slot) await release(task, slot);
  }
}
