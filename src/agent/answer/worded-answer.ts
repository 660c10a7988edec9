import type { Progress } from '../../core/contracts/model-activities.js';
import type { Json } from '../../core/json.js';
import { soleReference } from '../../core/references.js';
import type { TaskContext } from '../../runtime/task-context.js';

/** Whether the plan's output is a text that the planner worded, for steps that had yet to run or had just run. */
export function isWordedAnswer({ output, steps, background }: Progress): boolean {
  return (
    background.brief !== undefined &&
    steps.length > 0 &&
    typeof output === 'string' &&
    soleReference(output)?.root !== 'steps'
  );
}

/** Words that were chosen ahead may be untrue once a step has failed or was repaired, or a write was left out. */
export async function ranAsWritten(task: TaskContext, { steps, deviations, scope }: Progress): Promise<boolean> {
  const troubled = new Set(deviations.map(({ stepId }) => stepId));
  for (const { step, status, error, seen } of steps) {
    const isRead = 'tool' in step && task.agent.tools.get(step.tool)?.effect === 'read';
    if (seen || (isRead && status === 'skipped' && step.when !== undefined)) continue;
    if (status !== 'completed' || error || troubled.has(step.id)) return false;
    if (isRead || step.forEach === undefined) continue;
    const results = (await task.result(scope, step.id)) as Json[];
    if (results.length === 0 || (step.when !== undefined && results.includes(null))) return false;
  }
  return true;
}
