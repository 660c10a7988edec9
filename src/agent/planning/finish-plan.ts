import { runsPerItem } from '../../core/plans/groups.js';
import type { AcceptanceRules, Plan, Step } from '../../core/plans/plan.js';
import {
  dependenciesOf,
  isCondition,
  soleReference,
  stepsReferencedBy,
  withDependencies,
} from '../../core/plans/references.js';
import { criterionOf } from '../../core/plans/step-kinds.js';
import type { PlanContext } from '../../define/plans/check-plan.js';
import type { Tool } from '../../define/tools/tool.js';
import type { TaskContext } from '../../runtime/task-context.js';
import type { CompiledPlan } from './code/compile-plan.js';

const saysNotEmpty =
  /^((the |a )?(result|answer|output|text) )?(is |must be )?(not|non)[ -]?empty\.?$|^(结果|回答|输出|内容)?(不为空|非空|不能为空)。?$/i;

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

/**
 * Models tend to give every step a criterion in prose, so this keeps only those that are worth a model call.
 * The observer checks the step `answerId` instead.
 */
function trimChecks(plan: Plan, tools: Map<string, Tool>, answerId: string | undefined): Plan {
  const writes = plan.steps.filter((step) => 'tool' in step && tools.get(step.tool)?.effect !== 'read');
  const beforeWrites = withDependencies(plan.steps, writes.flatMap(dependenciesOf));
  const steps = plan.steps.map((step) => {
    const trimmed = trimCriterion(step, 'instruction' in step && step.id !== answerId);
    return beforeWrites.has(step.id) ? trimmed : withComparisonsOnly(trimmed);
  });
  return { ...plan, steps };
}

function trimCriterion(step: Step, mayKeep: boolean): Step {
  const words = criterionOf(step)?.trim();
  if (!words) return step;
  const isRule = saysNotEmpty.test(words);
  if (mayKeep && !isRule) return step;
  const { acceptance, ...rest } = step;
  const { criterion: _, ...rules }: AcceptanceRules = typeof acceptance === 'object' ? acceptance : {};
  if (isRule) return { ...rest, acceptance: { ...rules, notEmpty: true } };
  const produces = step.produces ? `${step.produces} (${words})` : words;
  return { ...rest, produces, ...(Object.keys(rules).length > 0 && { acceptance: rules }) };
}

function withComparisonsOnly(step: Step): Step {
  const { assumes = [], ...rest } = step;
  const comparisons = [assumes].flat().filter(isCondition);
  if (comparisons.length === [assumes].flat().length) return step;
  return comparisons.length > 0 ? { ...rest, assumes: comparisons } : rest;
}
