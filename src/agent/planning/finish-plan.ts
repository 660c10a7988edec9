import type { Plan, Step } from '../../core/plan.js';
import { soleReference, stepsReferencedBy } from '../../core/references.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import type { Tool } from '../../define/tools/tool.js';
import { toJsonSchema } from '../../platform/schemas/schema.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { CompiledPlan } from './code/compile-plan.js';
import { trimChecks } from './trim-checks.js';

export interface FinishedPlan {
  plan: Plan;
  needsAnswer: boolean;
  partial?: boolean;
}

export function finishCode(
  task: TaskContext,
  plan: Plan,
  { partial, isWritten }: CompiledPlan,
  { tools, kept }: PlanContext,
): FinishedPlan {
  if (partial) return { plan: trimChecks(plan, tools, undefined), needsAnswer: true, partial };
  const mayFitSchema = task.agent.definition.output !== undefined && plan.output !== undefined;
  const finished = finishPlan(plan, { tools, marked: false, kept });
  const isSure = plan.steps.every((step) => {
    const isRead = 'tool' in step && tools.get(step.tool)?.effect === 'read';
    return step.onError !== 'continue' && (isRead || (step.when === undefined && step.forEach === undefined));
  });
  // Whether words that were chosen ahead are still true is decided once the steps have run.
  const isWorded = isWritten && typeof plan.output === 'string' && soleReference(plan.output)?.root !== 'steps';
  return isWorded || (isSure && (isWritten || mayFitSchema)) ? { ...finished, needsAnswer: false } : finished;
}

/** Applies the rules that save model calls to a model's checked plan. `marked` is the planner's `outputIsAnswer`. */
export function finishPlan(
  plan: Plan,
  { tools, marked, kept = [] }: { tools: Map<string, Tool>; marked: boolean; kept?: Step[] },
): FinishedPlan {
  const source = soleSourceOf(plan, kept);
  const isAnswer =
    source !== undefined &&
    (('instruction' in source && !('output' in source)) || (marked && mayGiveText(source, plan, tools)));
  return { plan: trimChecks(plan, tools, isAnswer ? source.id : undefined), needsAnswer: !isAnswer };
}

/** The step whose result is the plan's output, if there is one and it always yields exactly one result. */
function soleSourceOf({ steps, output }: Plan, kept: Step[]): Step | undefined {
  const isLoneReference = soleReference(output)?.root === 'steps';
  const id = output === undefined ? steps.at(-1)?.id : isLoneReference ? stepsReferencedBy(output)[0] : undefined;
  const step = [...kept, ...steps].find((candidate) => candidate.id === id);
  return step?.forEach === undefined && step?.when === undefined && step?.onError !== 'continue' ? step : undefined;
}

function mayGiveText(step: Step, { output }: Plan, tools: Map<string, Tool>): boolean {
  if (!('tool' in step)) return false;
  const schema = tools.get(step.tool)?.output;
  const isWholeResult = output === undefined || output === `{{steps.${step.id}}}`;
  return !schema || !isWholeResult || (toJsonSchema(schema, 'output').type ?? 'string') === 'string';
}
