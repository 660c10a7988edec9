// What a command must get into the store before it counts as carried out.
import { largeVerdictOf } from '../core/decisions/input-requests.js';
import { reasonOf } from './activities.js';
import type { Task } from './task.js';

/** Returns nothing where there is nothing to store, so that most commands finish at once. */
export function storeCommandEffects(task: Task): Promise<void> | undefined {
  if (!nextChange(task)) return task.storing;
  task.storing ??= task.trackInFlight(() => storeAll(task));
  return task.storing;
}

/** One at a time, so that a pause and a resume reach the store in their order. */
async function storeAll(task: Task): Promise<void> {
  for (let change = nextChange(task); change; change = nextChange(task)) await change();
  task.storing = undefined;
}

function nextChange(task: Task): (() => Promise<void>) | undefined {
  const { state } = task;
  if (!state.begun || task.closing) return undefined;
  const held = state.paused === true;
  if (held !== (state.held === true) && task.patched('heldWrites')) {
    return async () => {
      const summary = held ? 'Hold writes' : 'Release writes';
      await task.runNow('holdWrites', { held, at: Date.now() }, { summary }).catch(reasonOf);
      state.held = held;
    };
  }
  const verdict = largeVerdictOf(state);
  if (!verdict) return undefined;
  return async () => {
    const holder = verdict.kind === 'question' ? verdict : verdict.resolution;
    const key = verdict.kind === 'question' ? 'value' : 'output';
    const value = Reflect.get(holder, key);
    const stored = await task.runNow('saveValue', { value }, { summary: 'Store an answer' }).catch(reasonOf);
    if (!('code' in stored)) Object.assign(holder, { [key]: null, stored });
    verdict.isLarge = undefined;
  };
}
