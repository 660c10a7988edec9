import { runsPerItem } from '../../core/groups.js';
import type { Plan, Step } from '../../core/plan.js';
import { soleReference, stepsReferencedBy } from '../../core/references.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { CompiledPlan } from './code/compile-plan.js';
import { trimChecks } from './trim-checks.js';

export interface FinishedPlan {
  plan: Plan;
  needsAnswer: boolean;
  partial?: boolean;
}

/** Applies the rules that save model calls to a model's checked plan. */
export function finishPlan(
  task: TaskContext,
  plan: Plan,
  { partial, isWritten }: CompiledPlan,
  { tools, kept = [] }: PlanContext,
): FinishedPlan {
  if (partial) return { plan: trimChecks(plan, tools, undefined), needsAnswer: true, partial };
  const source = soleSourceOf(plan, kept);
  const isAnswer = source !== undefined && 'instruction' in source && !('output' in source);
  const mayFitSchema = task.agent.definition.output !== undefined && plan.output !== undefined;
  const isSure = plan.steps.every((step) => {
    const changesNothing =
      'value' in step || 'steps' in step || ('tool' in step && tools.get(step.tool)?.effect === 'read');
    return step.onError !== 'continue' && (changesNothing || (step.when === undefined && !runsPerItem(step)));
  });
  // Whether words that were chosen ahead are still true is decided once the steps have run.
  const isWorded = isWritten && typeof plan.output === 'string' && soleReference(plan.output)?.root !== 'steps';
  const hasAnswer = isAnswer || isWorded || (isSure && (isWritten || mayFitSchema));
  return { plan: trimChecks(plan, tools, isAnswer ? source.id : undefined), needsAnswer: !hasAnswer };
}

/** The step whose result is the plan's output, if there is one and it always yields exactly one result. */
function soleSourceOf({ steps, output }: Plan, kept: Step[]): Step | undefined {
  const isLoneReference = soleReference(output)?.root === 'steps';
  const id = output === undefined ? steps.at(-1)?.id : isLoneReference ? stepsReferencedBy(output)[0] : undefined;
  const step = [...kept, ...steps].find((candidate) => candidate.id === id);
  return step && !runsPerItem(step) && step.when === undefined && step.onError !== 'continue' ? step : undefined;
}
