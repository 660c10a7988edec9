import type { Brief, Planned } from '../../core/contracts/model-activities.js';
import { YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';
import { planForMode } from '../../core/mode-plan.js';
import type { Plan, Step } from '../../core/plan.js';
import type { TaskRequest } from '../../core/task.js';
import { planContextFor } from '../../define/agents/plan-context.js';
import { checkPlan, codeOfProblems, describeProblems } from '../../define/plans/check-plan.js';
import { hasModel } from '../../runtime/ask-model.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { ruleChecker } from '../effects/gate/foresee.js';

export async function checkCallersPlan(task: TaskContext, candidate: unknown, kept?: Step[]): Promise<Plan> {
  const { principal, order, inputs } = task.record;
  const context = planContextFor(task.agent, {
    principal,
    only: order?.tools,
    inputs,
    author: 'caller',
    kept,
    hasModel: hasModel(task),
  });
  const checked = await checkPlan(candidate, { ...context, checkRules: ruleChecker(task) });
  if (checked.ok) return checked.plan;
  throw new YnuoError(codeOfProblems(checked.problems), clip(describeProblems(checked.problems), 50_000));
}

/** The plan of a task that needs no planner: the caller's, a template's, or the one step of a named mode. */
export async function givenPlan(
  task: TaskContext,
  { template, mode }: TaskRequest,
  candidate: unknown,
): Promise<Planned | undefined> {
  if (candidate !== undefined)
    return { plan: await checkCallersPlan(task, candidate), origin: template === undefined ? 'caller' : 'template' };
  if (!hasModel(task)) {
    throw new YnuoError(
      'no_model',
      `The agent "${task.record.agent}" has no model to work on a goal. Set OPENAI_API_KEY, or OPENAI_BASE_URL and YNUO_MODEL, or give the task a plan or a template.`,
    );
  }
  if (mode !== 'direct' && mode !== 'react') return undefined;
  const summary = clip(await task.redactor.mask(task.record.goal), 200);
  const brief: Brief = {
    summary,
    goals: [],
    constraints: [],
    mode,
    reason: 'The caller named it.',
    named: true,
  };
  return { plan: planForMode(mode), origin: 'mode', brief };
}
