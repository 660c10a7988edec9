import type { Json, JsonObject } from '../../core/json.js';
import { leavesOf } from '../../core/json.js';
import type { Plan, Step } from '../../core/plan.js';
import { referencesIn } from '../../core/references.js';
import { renameSteps } from '../../core/rename-steps.js';
import type { LoadedAgent } from '../../define/agents/load-agent.js';
import type { TemplateDraft } from '../../platform/store/learned-templates.js';
import { patternOf, valueKeys } from './goal-pattern.js';
import { outlinesOf } from './leaves.js';
import { describePattern, matchGoal, maxGoalChars } from './match-goal.js';
import { PlanRewriter } from './plan-rewriter.js';
import { Vocabulary } from './vocabulary.js';

const maxChars = { plan: 50_000, inputs: 50_000 };
/** Names from the agent's config, and numbers that only order the work. */
const structuralKeys = [
  'id',
  'goal',
  'requires',
  'tool',
  'tools',
  'agent',
  'mode',
  'template',
  'onError',
  'priority',
  'repeat',
  'inOrder',
  'group',
  'steps',
  'expectedDuration',
];
/** A step runs the same without these. */
const labelKeys = ['name', 'produces', 'reason'];
/** A value put into a comparison could change how it is read. */
const conditionKeys = ['when', 'assumes', 'until'];

function generaliseStep(step: Step, rewriter: PlanRewriter): Step | undefined {
  const entries: [string, Json][] = [];
  for (const [key, value] of Object.entries(step)) {
    if (value === undefined) continue;
    const rewritten = structuralKeys.includes(key) ? value : rewriter.tree(value, valueKeys.includes(key));
    const usable =
      rewritten !== undefined && (!conditionKeys.includes(key) || JSON.stringify(rewritten) === JSON.stringify(value));
    if (usable) entries.push([key, rewritten]);
    else if (!labelKeys.includes(key) && key !== 'assumes') return undefined;
  }
  return Object.fromEntries(entries) as unknown as Step;
}

/** Models like to name a step after its data, as in "refund_1042". */
function neutralIds(items: { id: string }[], prefix: string, rewriter: PlanRewriter): Map<string, string> {
  const ids = items.map(({ id }) => id);
  const revealsData = ids.some((id) => rewriter.echoesValue(id) || /\d{3}/.test(id));
  return new Map(revealsData ? ids.map((id, index) => [id, `${prefix}${index + 1}`]) : []);
}

function generalisePlan(original: Plan, rewriter: PlanRewriter, otherwise: string): Plan | undefined {
  const plan = renameSteps(original, neutralIds(original.steps, 'step', rewriter));
  const goalIds = neutralIds(plan.goals ?? [], 'goal', rewriter);
  const goals = plan.goals?.map(({ id, text }) => ({
    id: goalIds.get(id) ?? id,
    text: rewriter.sentence(text) ?? otherwise,
  }));
  const steps = plan.steps.map((step) =>
    generaliseStep({ ...step, goal: goalIds.get(step.goal ?? '') ?? step.goal }, rewriter),
  );
  const output = plan.output === undefined ? null : rewriter.tree(plan.output, false);
  if (output === undefined || !steps.every((step) => step !== undefined)) return undefined;
  return { version: 1, goals, steps, ...(output !== null && { output }) };
}

/** An input that no step uses has shaped the plan in some way that a template cannot repeat. */
function usesAll({ steps, output }: Plan, values: JsonObject, rewriter: PlanRewriter): boolean {
  const working = steps.map(({ name: _name, produces: _produces, reason: _reason, ...rest }) => rest);
  const references = referencesIn([working, output]);
  const used = references.filter(({ root }) => root === 'inputs');
  const intoResults = references.filter(({ root }) => root !== 'inputs');
  return (
    leavesOf(values).every(({ path }) =>
      used.some((reference) => reference.path.every((key, at) => key === path[at])),
    ) && !intoResults.some(({ path }) => path.slice(1).some((key) => rewriter.echoesValue(key)))
  );
}

/** Turns a plan into a template for similar goals, unless it would keep a user's data. Goal and inputs are masked. */
export function generalise(
  { goal, inputs, plan }: { goal: string; inputs: JsonObject; plan: Plan },
  agent: LoadedAgent,
): Pick<TemplateDraft, 'pattern' | 'inputs' | 'plan'> | undefined {
  const isLarge = JSON.stringify(plan).length > maxChars.plan || JSON.stringify(inputs).length > maxChars.inputs;
  if (goal.length > maxGoalChars || isLarge) return undefined;
  const vocabulary = new Vocabulary(plan, agent);
  const found = patternOf(goal, plan, { vocabulary, inputNames: Object.keys(inputs) });
  const filled = found && matchGoal(found.pattern, goal);
  if (!found || !filled) return undefined;
  const rewriter = new PlanRewriter(found.taken, inputs, vocabulary);
  const general = generalisePlan(plan, rewriter, describePattern(found.pattern));
  const outlines = outlinesOf(inputs);
  const hasDataKeys = rewriter.tree(outlines, false) === undefined;
  if (!general || hasDataKeys || !usesAll(general, { ...inputs, ...Object.fromEntries(filled) }, rewriter))
    return undefined;
  return { pattern: found.pattern, inputs: outlines, plan: general };
}
