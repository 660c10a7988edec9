// The workflows of 0.1.0 and 0.2.0, frozen. They only replay what those releases recorded, and then hand their state
// over by continue-as-new. Only the handover may change: one more `await` elsewhere can break a history.
import { patched } from '@temporalio/workflow';
import { agentTask } from './workflow/agent-task.js';
import { endingAfterLocalActivities } from './workflow/first-live-task.js';
import { ynuoResource } from './workflow/resource.js';

export type { State as EarlierState } from './core/state.js';
export { upgradeState } from './workflow/upgrade-state.js';

export const runEarlierTask = endingAfterLocalActivities(agentTask);
export const runEarlierResource = endingAfterLocalActivities(ynuoResource);

/** To be asked first thing in a run. */
export function beganEarlier(): boolean {
  return !patched('state-machine');
}
