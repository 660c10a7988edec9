import type { Progress } from '../../core/contracts/model-activities.js';
import { soleReference } from '../../core/references.js';

/** Whether the plan's output is a text that the planner worded, for steps that had yet to run or had just run. */
export function isWordedAnswer({ output, steps, background }: Progress): boolean {
  return (
    background.brief !== undefined &&
    steps.length > 0 &&
    typeof output === 'string' &&
    soleReference(output)?.root !== 'steps'
  );
}

/** Words that were chosen ahead may be untrue once a call was repaired or a step was dropped. */
export function ranAsWritten({ steps, deviations }: Progress): boolean {
  const troubled = new Set(deviations.map(({ stepId }) => stepId));
  return steps.every(({ step, status, replaced }) =>
    status === 'completed' ? !troubled.has(step.id) : replaced || step.when !== undefined,
  );
}
