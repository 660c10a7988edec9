import { z } from 'zod';
import { isObject, withoutNulls } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { Goal, Plan } from '../../core/plan.js';
import { describeValue, quote } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import { sizeProblem } from './check-size.js';
import type { PlanContext } from './plan-context.js';
import { flattenGroups, linkGroups } from './read-groups.js';
import { readStep, type StepDraft } from './read-step.js';
import { toId } from './step-fields.js';

/** The well-formed part of a plan, for the other checks to go on with, and the problems of the rest. */
export interface PlanDraft {
  plan: Plan;
  problems: string[];
  steps: StepDraft[];
}

export const planFields = {
  version: z.literal([1, '1']).describe('1, the only version that this release reads'),
  goals: is.list,
  steps: is.list,
  output: is.anything,
  name: is.text,
  description: is.text,
  $schema: is.text,
};

const goalSchema = is.options({ id: is.filledText, text: is.text }, 'id', 'text');
const planSchema = is.options(
  { ...planFields, goals: z.array(goalSchema.describe('an object with "id" and "text"')) },
  'steps',
);

export function readPlan(candidate: unknown, { author, kept }: PlanContext): PlanDraft {
  const unreadable = (problem: string): PlanDraft => ({ plan: { steps: [] }, problems: [problem], steps: [] });
  if (!isObject(candidate)) {
    return unreadable(`must be an object such as { "steps": […] }, not ${describeValue(candidate)}.`);
  }
  if (Array.isArray(candidate.steps) && candidate.steps.length > ceilings.planSteps)
    return unreadable(tooManySteps(candidate.steps));
  const size = sizeProblem(candidate);
  if (size) return unreadable(size);

  const { inputs, ...given } = withoutNulls(JSON.parse(JSON.stringify(candidate)));
  if (Array.isArray(given.goals))
    given.goals = given.goals.map((goal) => (isObject(goal) ? withoutNulls({ ...goal, id: toId(goal.id) }) : goal));
  const problems = is.problemsOf(planSchema, given);
  if (inputs) problems.push('declares "inputs", as only a template may. Remove them, or add it to "templates".');
  const written = Array.isArray(given.steps) ? flattenGroups(given.steps) : [];
  if (written.length > ceilings.planSteps) return unreadable(tooManySteps(written));
  const steps = written.map(readStep);
  linkGroups(steps);
  if (Array.isArray(given.steps) && steps.length === 0 && !kept) problems.push('has no steps. Add at least one.');
  const goals = Array.isArray(given.goals) ? distinctGoals(given.goals, problems) : undefined;
  if (author === 'model' && !kept && !goals?.length) problems.push('has no "goals". List what its steps serve.');

  const plan = { version: given.version && 1, goals, steps: steps.map(({ step }) => step), output: given.output };
  return { plan: withoutNulls(plan) as unknown as Plan, problems, steps };
}

function tooManySteps({ length }: unknown[]): string {
  return `has ${length} steps, and the limit is ${ceilings.planSteps}. Use "forEach", or split the task.`;
}

function distinctGoals(given: unknown[], problems: string[]): Goal[] {
  const goals = new Map<string, Goal>();
  for (const goal of given) {
    if (!isObject(goal) || typeof goal.id !== 'string') continue;
    if (goals.has(goal.id)) problems.push(`has two goals with the ID ${quote(goal.id)}. Give each its own.`);
    goals.set(goal.id, goal as unknown as Goal);
  }
  return [...goals.values()];
}
