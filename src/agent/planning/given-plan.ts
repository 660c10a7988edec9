import type { Brief, Planned } from '../../core/contracts/model-activities.js';
import { type Reason, YnuoError } from '../../core/errors.js';
import { clip, type Json } from '../../core/json.js';
import { type Plan, planForMode, type Step } from '../../core/plans/plan.js';
import { stepsReferencedBy } from '../../core/plans/references.js';
import type { TaskRequest } from '../../core/task.js';
import { planContextFor } from '../../define/agents/available-tools.js';
import { checkPlan, codeOfProblems, describeProblems } from '../../define/plans/check-plan.js';
import type { PlanProblem } from '../../define/plans/plan-context.js';
import { tryResolve } from '../../platform/expressions/resolve.js';
import { hasModel } from '../../runtime/models/ask-model.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { ruleChecker } from '../effects/gate/foresee.js';
import { logRefusal } from '../effects/refusal.js';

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
  const { problems } = checked;
  const [code, message] = [codeOfProblems(problems), clip(describeProblems(problems), 50_000)];
  if (!problems.every((problem) => problem.code)) throw new YnuoError(code, message);
  throw Object.assign(new RefusedPlan(code, message), { problems, steps: (candidate as Plan).steps });
}

/** The plan is sound, and rules refuse some of its calls. */
export class RefusedPlan extends YnuoError {
  problems: PlanProblem[] = [];
  steps: Step[] = [];
}

/** For a dry run, which lists these calls. Arguments that come from other steps are shown as the plan has them. */
export async function logRefusedPlan(
  task: TaskContext,
  { code, message, problems, steps }: RefusedPlan,
): Promise<Reason> {
  const bindings = await task.bindings({ values: {} }, []);
  for (const problem of problems) {
    const step = steps.find(({ id }) => id === problem.stepId);
    const tool = step && 'tool' in step && task.agent.tools.get(step.tool);
    if (!tool) continue;
    const written = (step.args ?? {}) as Json;
    const resolved = stepsReferencedBy(written).length > 0 ? undefined : tryResolve(written, bindings);
    const stated = resolved && 'value' in resolved ? resolved.value : written;
    await logRefusal(task, { step, position: '' }, { code, ...problem }, { tool, stated });
  }
  return task.redactor.mask({ code, message });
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
