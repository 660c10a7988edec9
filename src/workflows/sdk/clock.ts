import { scheduleLocalActivity } from '@temporalio/workflow';
import { activityType } from '../../core/contracts/activities.js';
import { outsideSequence } from './internals.js';

const options = { startToCloseTimeout: 60_000, retry: { maximumAttempts: 1 } };

/** Ends only in a real workflow task, after all of that task's events. `number` counts a run's readings from 0. */
export function readClock(number: number): Promise<number> {
  return outsideSequence(number, () => scheduleLocalActivity<number>(activityType('readClock'), [], options));
}
