import { condition, continueAsNew, setHandler, workflowInfo } from '@temporalio/workflow';
import type { SlotNotice } from '../../core/contracts/waits.js';
import { isWellFormed } from '../core/internal-signals.js';
import { agedPriority, type Holder, nextHolder, nextToPreempt, type SlotQueue } from '../core/slot-queue.js';
import { firstLiveTask } from './first-live-task.js';
import { releaseSignal, slotSignal, ticketSignal } from './messages.js';
import { trySignal } from './signals.js';
import { waitUntil } from './time.js';

const firstCheck = 5_000;
const idleTime = 60_000;

/** Hands out the slots of one resource to tasks on any worker. It ends when nobody has needed it for a while. */
export async function ynuoResource(queue: SlotQueue = { limit: 1, waiters: [], holders: [] }): Promise<void> {
  let changed = true;
  let noticesOut = 0;

  function drop(ticket: string): void {
    queue.waiters = queue.waiters.filter(({ id }) => id !== ticket);
    queue.holders = queue.holders.filter(({ id }) => id !== ticket);
    changed = true;
  }

  // A notice that can't be delivered shows that the holder's task is gone.
  async function notify({ id, taskId, resource, until }: Holder, notice: SlotNotice['notice']): Promise<void> {
    noticesOut += 1;
    if (!(await trySignal(taskId, slotSignal, { ticket: id, resource, notice, until }))) drop(id);
    noticesOut -= 1;
  }

  function reclaim(now: number): void {
    for (const holder of queue.holders) {
      if (holder.until <= now) drop(holder.id);
      else if (holder.checkAt <= now) {
        holder.checkAt = now + Math.max(firstCheck, (now - (holder.until - holder.lease)) / 2);
        void notify(holder, 'granted');
      }
    }
  }

  function grant(now: number): void {
    for (let next = nextHolder(queue, now); next; next = nextHolder(queue, now)) {
      drop(next.id);
      // It keeps the priority that it earned by waiting, or it would be pre-empted at once.
      const holder = { ...next, priority: agedPriority(next, now), until: now + next.lease, checkAt: now + firstCheck };
      queue.holders.push(holder);
      void notify(holder, 'granted');
    }
    for (let victim = nextToPreempt(queue); victim; victim = nextToPreempt(queue)) {
      victim.preempted = true;
      void notify(victim, 'preempted');
    }
  }

  setHandler(ticketSignal, (ticket) => {
    if (!isWellFormed(ticketSignal.name, ticket)) return;
    if ([...queue.waiters, ...queue.holders].some(({ id }) => id === ticket.id)) return;
    queue.limit = ticket.limit;
    queue.waiters.push({ ...ticket, since: Date.now() });
    changed = true;
  });
  setHandler(releaseSignal, drop);

  let handingOver = false;
  void firstLiveTask().then(() => {
    handingOver = true;
    changed = true;
  });

  while (!handingOver && !workflowInfo().continueAsNewSuggested) {
    reclaim(Date.now());
    grant(Date.now());
    changed = false;
    const idle = queue.holders.length === 0;
    const wakeAt = idle
      ? Date.now() + idleTime
      : Math.min(...queue.holders.flatMap(({ until, checkAt }) => [until, checkAt]));
    await waitUntil(wakeAt, () => changed);
    if (idle && !changed) return;
  }
  await condition(() => noticesOut === 0);
  return continueAsNew<typeof ynuoResource>(queue);
}
