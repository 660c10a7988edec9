// The workflows of 0.1.0 and 0.2.0, frozen. They only replay what those releases recorded, and then hand their state
// over by continue-as-new. Only the handover may change: one more `await` elsewhere can break a history.
import { patched } from '@temporalio/workflow';

export type { State as EarlierState } from './core/state.js';
export { agentTask as runEarlierTask } from './workflow/agent-task.js';
export { ynuoResource as runEarlierResource } from './workflow/resource.js';
export { upgradeState } from './workflow/upgrade-state.js';

/** To be asked first thing in a run. */
export function beganEarlier(): boolean {
  return !patched('state-machine');
}
