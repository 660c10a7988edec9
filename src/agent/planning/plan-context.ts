import type { Background } from '../../core/contracts/model-activities.js';
import { planContextFor } from '../../define/agents/plan-context.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import { modelFor } from '../../runtime/ask-model.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { ruleChecker } from '../effects/gate/foresee.js';

/** What a plan for this task may use. */
export function planContextOf(
  task: TaskContext,
  { droppedTools }: Background,
  { author, kept }: Pick<PlanContext, 'author' | 'kept'>,
): PlanContext {
  const { principal, order, inputs, path, limits } = task.record;
  const context = planContextFor(task.agent, {
    principal,
    only: order?.tools,
    // A person who names a failing tool may know that it works again.
    dropped: author === 'model' ? droppedTools : [],
    inputs,
    author,
    kept,
    hasModel: modelFor(task, 'executor') !== undefined,
  });
  const depth = path.split('/').length - 1;
  return { ...context, agents: depth < limits.maxDepth ? context.agents : [], checkRules: ruleChecker(task) };
}
