import { criterionOf } from '../../core/acceptance.js';
import type { Plan, Step } from '../../core/plan.js';
import { kindOf } from '../../core/step-kinds.js';
import { quote, suggest } from '../../core/suggest.js';
import { argumentProblems } from './check-arguments.js';
import { ReferenceChecker } from './check-references.js';
import { findCycles } from './find-cycles.js';
import type { PlanContext } from './plan-context.js';
import { type PlanDraft, readPlan } from './read-plan.js';

export type { PlanContext };

export interface PlanProblem {
  stepId?: string;
  /** Whole sentences, which name the step. */
  message: string;
}

export type CheckedPlan = { ok: true; plan: Plan } | { ok: false; problems: PlanProblem[] };

const maxProblems = 200;
const howToSetModel = 'Set OPENAI_API_KEY and YNUO_MODEL, or OPENAI_BASE_URL and YNUO_MODEL for another endpoint.';

/** Gives the plan in its normal form, or all that is wrong with it, in the order of its steps. */
export async function checkPlan(candidate: unknown, context: PlanContext): Promise<CheckedPlan> {
  const draft = readPlan(candidate, context);
  const problems: PlanProblem[] = [];
  for await (const problem of problemsOf(draft, context)) {
    if (problems.length === maxProblems) {
      problems.push({ message: `The check stopped after ${maxProblems} problems.` });
      break;
    }
    problems.push(problem);
  }
  return problems.length === 0 ? { ok: true, plan: draft.plan } : { ok: false, problems };
}

export function describeProblems(problems: PlanProblem[]): string {
  return problems.map(({ message }) => (problems.length > 1 ? `- ${message}` : message)).join('\n');
}

/** Lazy, so that a plan which is wrong throughout costs no more than its first problems. */
async function* problemsOf({ plan, problems, steps }: PlanDraft, context: PlanContext): AsyncGenerator<PlanProblem> {
  for (const problem of problems) yield { message: `The plan ${problem}` };
  const references = new ReferenceChecker(plan, context);
  const cycles = findCycles(plan.steps);
  const goals = new Set(plan.goals?.map(({ id }) => id));
  const kept = new Set(context.kept?.map(({ id }) => id));
  const seen = new Set<string>();

  for (const [index, { step, problems: malformed, runnable }] of steps.entries()) {
    const about = (problem: string): PlanProblem =>
      step.id
        ? { stepId: step.id, message: `Step ${quote(step.id)} ${problem}` }
        : { message: `Step ${index + 1} ${problem}` };
    yield* malformed.map(about);
    if (kept.has(step.id)) yield about('has the ID of a step that has already run. Leave it out, or give it a new ID.');
    else if (step.id && seen.has(step.id)) yield about('has a duplicate ID. Give each step its own.');
    seen.add(step.id);
    const cycle = cycles.get(step);
    if (cycle) yield about(`depends on itself, in the cycle ${cycle}. Remove one of these dependencies.`);
    if (runnable) {
      for (const problem of goalProblems(step, goals, context)) yield about(problem);
      for (const problem of meansProblems(step, context)) yield about(problem);
    }
    for (const problem of references.ofStep(step)) yield about(problem);
    const tool = runnable && 'tool' in step && context.tools.get(step.tool);
    if (tool) yield* (await argumentProblems(tool, step.args ?? {})).map(about);
  }
  for (const problem of references.ofOutput(plan.output)) yield { message: `The plan's output ${problem}` };
}

function* goalProblems({ goal }: Step, goals: Set<string>, { author, kept }: PlanContext): Generator<string> {
  if (goal === undefined) {
    if (author === 'model') yield 'is tied to no goal. Set its "goal" to the ID of one of the plan\'s goals.';
    return;
  }
  const servesEarlierGoals = kept !== undefined && goals.size === 0;
  if (!goals.has(goal) && !servesEarlierGoals) {
    yield `serves the goal ${quote(goal)}, which is not in the plan's "goals".${suggest(goal, [...goals])}`;
  }
}

/** Whether the task has the tools, the agent and the model that the step needs. */
function* meansProblems(step: Step, { tools, forbidden, agents, hasModel }: PlanContext): Generator<string> {
  for (const name of ownToolsOf(step)) {
    if (tools.has(name)) continue;
    const reason = forbidden?.get(name);
    yield reason
      ? `may not use the tool ${quote(name)}: ${reason}.`
      : `uses the unknown tool ${quote(name)}.${suggest(name, [...tools.keys()])}`;
  }
  if ('agent' in step && !agents.includes(step.agent)) {
    yield step.agent === 'self'
      ? 'asks for a temporary sub-agent, which only an agent with "subAgents: true" or a team may spawn.'
      : `uses the agent ${quote(step.agent)}, which is not in the team.${suggest(step.agent, agents)}`;
  }
  if (hasModel !== false) return;
  if (kindOf(step) === 'instruction' || ('agent' in step && step.agent === 'self' && !step.template)) {
    yield `has an instruction, which needs a model, and none is configured. ${howToSetModel}`;
  } else if (criterionOf(step)) {
    yield `has an acceptance criterion in words, which needs a model, and none is configured. ${howToSetModel}`;
  }
}

/** A team member's tools are its own, and may be on another machine. */
function ownToolsOf(step: Step): string[] {
  if ('tool' in step) return [step.tool];
  return 'wait' in step || ('agent' in step && step.agent !== 'self') ? [] : (step.tools ?? []);
}
