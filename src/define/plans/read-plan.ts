// Brings a plan into its normal form, and finds what is malformed in it.

import { z } from 'zod';
import { isObject, withoutNulls } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { groupsAround, isGroup, memberIds } from '../../core/plans/groups.js';
import type { Goal, Plan, Step } from '../../core/plans/plan.js';
import { dependenciesOf, stepsReferencedBy } from '../../core/plans/references.js';
import type { StepKind } from '../../core/plans/step-kinds.js';
import { describeValue, quote, suggest } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import { sizeProblem } from './limits.js';
import type { PlanContext } from './plan-context.js';
import { commonFields, keyAliases, stepRules, toId, toIds } from './step-rules.js';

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

interface StepDraft {
  /** Only the keys that are well formed. The ID is empty where there is none. */
  step: Step;
  problems: string[];
  /** The step is clearly of one kind, and has what that kind needs. */
  runnable: boolean;
}

const allKinds = Object.keys(stepRules) as StepKind[];
const kindChoices = allKinds.map((kind) => `${kind === 'steps' ? '' : /^[aeiou]/.test(kind) ? 'an ' : 'a '}"${kind}"`);
const nothingToDo = `has nothing to do. Give it ${kindChoices.slice(0, -1).join(', ')} or ${kindChoices.at(-1)}.`;

const anyKind = is.options<is.Shape, 'id'>(
  Object.assign({}, ...allKinds.map((kind) => stepRules[kind].schema.shape), { id: commonFields.id }),
  'id',
);

export function readStep(candidate: unknown): StepDraft {
  if (!isObject(candidate)) {
    const problem = `must be an object with an "id", not ${describeValue(candidate)}.`;
    return { step: { id: '' } as Step, problems: [problem], runnable: false };
  }
  const given = normalise(candidate);
  const problems: string[] = [];
  for (const [foreign, ours] of keyAliases) {
    if (!(foreign in given)) continue;
    problems.push(`has the unknown key "${foreign}". Did you mean "${ours}"?`);
    given[ours] ??= given[foreign];
    delete given[foreign];
  }

  const kinds = kindsOf(given);
  const [kind, otherKind] = kinds;
  if (!kind) problems.push(nothingToDo);
  if (otherKind) problems.push(`has both "${kind}" and "${otherKind}". A step is of one kind, so split it in two.`);
  const schema = kind && !otherKind ? stepRules[kind].schema : anyKind;
  const wrong = is.read(schema, given).problems;
  problems.push(...is.textsOf(wrong), ...kinds.flatMap((each) => stepRules[each].formProblems?.(given) ?? []));

  // Where zod gave up, the path is empty, and no key is known to be sound.
  const isSound = (key: string): boolean =>
    Object.hasOwn(schema.shape, key) && !wrong.some(({ path: [at = key] }) => at === key);
  const sound = Object.entries(given).filter(([key]) => isSound(key));
  const step = { id: typeof given.id === 'string' ? given.id : '', ...Object.fromEntries(sound) } as Step;
  const runnable = schema !== anyKind && kind !== undefined && kind in step && 'args' in given === 'args' in step;
  return { step, problems, runnable };
}

function normalise(candidate: Record<string, unknown>): Record<string, unknown> {
  const { id, goal, requires, acceptance } = candidate;
  return withoutNulls({
    ...candidate,
    id: toId(id),
    goal: toId(goal),
    requires: toIds(requires),
    ...Object.assign({}, ...allKinds.map((kind) => stepRules[kind].normalise?.(candidate))),
    acceptance: isObject(acceptance)
      ? withoutNulls({ ...acceptance, required: toIds(acceptance.required) })
      : acceptance,
  });
}

/** The kinds whose key the step has, except one that is a field of another: an agent step has an `instruction`. */
function kindsOf(given: Record<string, unknown>): StepKind[] {
  const kinds = allKinds.filter((kind) => kind in given);
  return kinds.filter((kind) => !kinds.some((other) => other !== kind && kind in stepRules[other].schema.shape));
}

// Brings a plan's groups into their normal form, which `core/plans/groups.ts` describes.

/** Puts each step that is written within a group after it. The plan's size has been checked, and so its depth. */
export function flattenGroups(candidates: unknown[]): unknown[] {
  return candidates.flatMap((candidate) => {
    if (!isObject(candidate) || !Array.isArray(candidate.steps)) return [candidate];
    const written = candidate.steps.filter(isObject).map((member) => ({ group: toId(candidate.id), ...member }));
    const steps = candidate.steps.map((member) => toId(isObject(member) ? (member.id ?? '') : member));
    return [{ ...candidate, steps }, ...flattenGroups(written)];
  });
}

function linkGroups(drafts: StepDraft[]): void {
  if (!drafts.some(({ step }) => isGroup(step) || step.group !== undefined)) return;
  const byId = new Map(drafts.toReversed().map(({ step }) => [step.id, step]));
  const listedIn = new Map<string, string>();
  for (const { step, problems } of drafts) {
    for (const id of memberIds(step).filter(Boolean)) {
      if (!byId.has(id)) problems.push(`lists the unknown step ${quote(id)}.${suggest(id, [...byId.keys()])}`);
      else if (listedIn.has(id))
        problems.push(`lists ${quote(id)}, which is in ${quote(listedIn.get(id) ?? '')} already.`);
      else listedIn.set(id, step.id);
    }
  }
  for (const { step, problems } of drafts) {
    const group = listedIn.get(step.id);
    if (step.id && step.group !== undefined && step.group !== group)
      problems.push(
        `names the group ${quote(step.group)}, which does not list it. Write it among that group's "steps".`,
      );
    if (group === undefined) delete step.group;
    else step.group = group;
  }
  const lineage = (step: Step): Step[] => [...groupsAround(step, (id) => byId.get(id)).reverse(), step];
  for (const { step, problems } of drafts) {
    const own = lineage(step);
    if (own[0]?.group !== undefined) problems.push('is in a group that is within itself.');
    else if (isGroup(step) && own.length > ceilings.groupNesting)
      problems.push(`is a group within ${ceilings.groupNesting} others, which is too deep. Split the task.`);
    else problems.push(...requireAcross(own, (id) => byId.get(id) && lineage(byId.get(id) as Step)));
  }
}

/** The scheduler orders only steps of the same group, so a need that crosses a group's edge becomes one of the group. */
function* requireAcross(own: Step[], lineageOf: (id: string) => Step[] | undefined): Generator<string> {
  const step = own.at(-1) as Step;
  const before = dependenciesOf(step);
  const afterRound = isGroup(step) ? stepsReferencedBy([step.next, step.until] as string[]) : [];
  for (const id of new Set([...before, ...afterRound])) {
    // A step that has already run is not among them.
    const other = lineageOf(id) ?? [];
    const level = own.findIndex((outer, depth) => outer !== other[depth]);
    if (level < 0) {
      if (id !== step.id && before.includes(id))
        yield `needs its own step ${quote(id)} before its first round. Only "next" and "until" may refer to it.`;
      continue;
    }
    addRequirement(step, id);
    if (other[level]) addRequirement(own[level] as Step, other[level].id);
  }
}

function addRequirement(step: Step, id: string): void {
  if (!dependenciesOf(step).includes(id)) step.requires = [...(step.requires ?? []), id];
}
