// Runs `onWaiting` for each request of the task and its sub-agents, until it succeeds or the request is closed.
import { waitingFor } from '../machine/status.js';
import { isEscalated } from '../machine/work.js';
import type { Wait } from '../task.js';
import { activityJob, type Task } from './task.js';

const announcementsAtOnce = 100;
const prefix = 'hook ';

/** `open` lists the requests that need no announcement if there turns out to be no hook. */
const onWaiting = activityJob<'onWaiting', { id: string; open?: string[] }>('onWaiting', {
  done(task, hasHook, { id, open = [id] }) {
    task.profile.announces = hasHook;
    noteAnnounced(task, hasHook ? [id] : open);
  },
  failed: (task, _, { id }, wasCancelled) => void (wasCancelled || noteAnnounced(task, [id])),
});

export const hookJobs = [onWaiting];

/** A request is announced again when it is escalated. */
function announcementOf(wait: Wait): string {
  return isEscalated(wait) ? `${wait.id} escalated` : wait.id;
}

function noteAnnounced({ state }: Task, ids: string[]): void {
  const announced = new Set([...(state.announced ?? []), ...ids]);
  state.announced = waitingFor(state)
    .map(announcementOf)
    .filter((id) => announced.has(id));
}

export function announceWaits(task: Task): void {
  const { state } = task;
  const waits = waitingFor(state);
  const open = waits.map(announcementOf);
  // Its retries must not hold up continue-as-new or the task's end. An attempt that has started runs on.
  for (const owner of task.count(onWaiting) > 0 ? Object.keys(state.flights) : [])
    if (owner.startsWith(prefix) && (task.isDraining || !open.includes(owner.slice(prefix.length)))) task.cancel(owner);
  if (waits.length === 0 || task.isDraining) return;
  // Where there was no hook, one call shows whether a deploy has added one.
  const { announces } = task.profile;
  const room = (announces ? announcementsAtOnce : 1) - task.count(onWaiting);
  const announced = new Set(state.announced);
  const isDue = (id: string): boolean => !announced.has(id) && !task.isBusy(prefix + id);
  for (const wait of waits.filter((one) => isDue(announcementOf(one))).slice(0, Math.max(room, 0))) {
    const id = announcementOf(wait);
    const about = { id, open: announces ? undefined : open };
    task.run(prefix + id, onWaiting, { wait }, { summary: `onWaiting: ${id}`, about });
  }
}
