// Models tend to give every step a criterion in prose, and judging each one would cost a model call.

import type { AcceptanceRules, Plan, Step } from '../../core/plan.js';
import { dependenciesOf, isCondition, withDependencies } from '../../core/references.js';
import { criterionOf } from '../../core/step-kinds.js';
import type { Tool } from '../../define/tools/tool.js';

const saysNotEmpty =
  /^((the |a )?(result|answer|output|text) )?(is |must be )?(not|non)[ -]?empty\.?$|^(结果|回答|输出|内容)?(不为空|非空|不能为空)。?$/i;

/** Keeps only the prose checks that are worth a model call. The observer checks the step `answerId` instead. */
export function trimChecks(plan: Plan, tools: Map<string, Tool>, answerId: string | undefined): Plan {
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
