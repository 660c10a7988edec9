// Asks the store whether the halts and keys that hold calls up are still there. Whoever removes one also wakes the task.

import { noteWait, type State } from '../machine/state.js';
import { type Block, callsOf, mayWait } from '../machine/work.js';
import { activityJob, type Task } from './task.js';

const owner = 'blocks';
const maxInterval = 300_000;
/** A key is mostly in doubt just while another task's call runs, and nobody says when that ends. */
const firstIntervals = { key: 200, halt: 15_000 };

function blockedIn({ ending, undoing, works }: State): { block?: Block }[] {
  return (ending ? [undoing ?? {}] : mayWait(works).flatMap(callsOf)).filter(
    (holder: { block?: Block }) => holder.block,
  );
}

const checkObstacles = activityJob<'checkObstacles', string[]>('checkObstacles', {
  done({ state }, standing, asked) {
    const gone = new Set(asked.filter((on) => !standing.includes(on)));
    if (gone.size > 0) noteWait(state);
    for (const holder of blockedIn(state)) if (gone.has(holder.block?.on ?? '')) holder.block = undefined;
  },
});

export const blockJobs = [checkObstacles];

export function checkBlocks(task: Task): void {
  const { state } = task;
  if (task.isDraining || task.isBusy(owner) || state.ending?.rollback === false) return;
  const blocks = blockedIn(state).map(({ block }) => block as Block);
  if (!blocks.some(({ checkAt }) => task.hasReached(checkAt))) return;
  for (const block of blocks) {
    const least = firstIntervals[block.reason.code === 'halted' ? 'halt' : 'key'];
    block.checkAt = state.now + Math.ceil(Math.min(Math.max(least, (state.now - block.since) / 4), maxInterval));
  }
  const obstacles = [...new Set(blocks.map(({ on }) => on))];
  task.run(owner, checkObstacles, { obstacles }, { summary: 'Look for halts and keys', about: obstacles });
}

export function wakeBlocks(state: State): void {
  for (const { block } of blockedIn(state)) (block as Block).checkAt = 0;
}
