import type { Progress, StepProgress } from '../core/contracts/model-activities.js';

export function isUnfinished({ status }: StepProgress): boolean {
  return status === 'pending' || status === 'waiting';
}

/** Whether the step has a result that a reference can use, if only null. */
export function hasResult({ step, status }: StepProgress): boolean {
  return status === 'completed' || status === 'skipped' || (status === 'failed' && step.onError === 'continue');
}

/** One line for the decision log, such as "Steps: 4 completed, 2 pending." */
export function progressSummary({ steps }: Progress): string {
  const counts = new Map<string, number>();
  for (const { status } of steps) counts.set(status, (counts.get(status) ?? 0) + 1);
  return `Steps: ${[...counts].map(([status, count]) => `${count} ${status}`).join(', ')}.`;
}
