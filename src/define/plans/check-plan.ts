import { messageOf } from '../../core/errors.js';
import { type FieldPath, formatPath } from '../../core/field-paths.js';
import { asSentence, isObject, type Json, type JsonObject, mapTexts, walk } from '../../core/json.js';
import type { Plan, Step } from '../../core/plans/plan.js';
import { dependenciesOf, referencesIn } from '../../core/plans/references.js';
import { criterionOf } from '../../core/plans/step-kinds.js';
import { quote, suggest } from '../../core/suggest.js';
import { describeIssues, dropOptionalNulls, type Issue, parse, toJsonSchema } from '../../platform/schemas/schema.js';
import { fieldNames, fieldShape, mayHold, type Shape, shapeOf } from '../../platform/schemas/schema-shape.js';
import type { Tool } from '../tools/tool.js';
import { ReferenceChecker } from './check-references.js';
import type { PlanContext, PlanProblem } from './plan-context.js';
import { type PlanDraft, readPlan } from './read-plan.js';
import { rulesOf } from './step-rules.js';

const maxStepsNamed = 12;

export type { PlanContext, PlanProblem };

type CheckedPlan = { ok: true; plan: Plan } | { ok: false; problems: PlanProblem[] };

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
  if (problems.length === 0) problems.push(...((await context.checkRules?.(draft.plan, context.kept ?? [])) ?? []));
  return problems.length === 0 ? { ok: true, plan: draft.plan } : { ok: false, problems };
}

/** A rule gives its own code wherever it refuses. */
export function codeOfProblems(problems: PlanProblem[]): string {
  return problems[0]?.code ?? 'invalid_plan';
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
      for (const problem of rulesOf(step).contextProblems?.(step, context) ?? []) yield about(problem);
      for (const problem of modelProblems(step, context)) yield about(problem);
    }
    for (const problem of references.ofStep(step)) yield about(problem);
    const call = runnable && rulesOf(step).toolCall?.(step);
    const tool = call && context.tools.get(call.tool);
    if (tool) yield* (await argumentProblems(tool, call.args ?? {})).map(about);
    if (runnable) yield* (await outputProblems(step)).map(about);
  }
  for (const problem of references.ofOutput(plan.output)) yield { message: `The plan's output ${problem}` };
}

async function outputProblems(step: Step): Promise<string[]> {
  const schema = rulesOf(step).output?.(step);
  if (!schema) return [];
  if (!['type', 'properties', 'enum', 'const', 'anyOf', 'oneOf', 'allOf', '$ref'].some((key) => key in schema)) {
    return ['has an "output" that is no JSON Schema. Write one such as { "type": "object", "properties": {…} }.'];
  }
  return parse(schema, null).then(
    () => [],
    (error) => [`has a faulty "output". ${messageOf(error)}`],
  );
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

function* modelProblems(step: Step, { hasModel }: PlanContext): Generator<string> {
  if (hasModel !== false) return;
  if (rulesOf(step).needsModel?.(step)) {
    yield `has an instruction, which needs a model, and none is configured. ${howToSetModel}`;
  } else if (criterionOf(step)) {
    yield `has an acceptance criterion in words, which needs a model, and none is configured. ${howToSetModel}`;
  }
}

/** Each cycle, spelt out, by the step at which it closes. A search without recursion, so chains may be long. */
function findCycles(steps: Step[]): Map<Step, string> {
  const byId = new Map(steps.toReversed().map((step) => [step.id, step]));
  const cycles = new Map<Step, string>();
  const visited = new Set<Step>();
  const trail: { step: Step; needs: string[] }[] = [];
  const placeInTrail = new Map<Step, number>();

  const reach = (step: Step): void => {
    const place = placeInTrail.get(step);
    if (place !== undefined && !cycles.has(step)) {
      const ids = trail.slice(place, place + maxStepsNamed).map((entry) => entry.step.id);
      const unnamed = trail.length - place - ids.length;
      cycles.set(step, [...ids, ...(unnamed > 0 ? [`${unnamed} more`] : []), step.id].join(' → '));
    }
    if (visited.has(step)) return;
    visited.add(step);
    placeInTrail.set(step, trail.length);
    trail.push({ step, needs: dependenciesOf(step) });
  };

  for (const start of steps) {
    reach(start);
    for (let last = trail.at(-1); last; last = trail.at(-1)) {
      const id = last.needs.pop();
      const needed = id === undefined ? undefined : byId.get(id);
      // Whatever crosses the edge of a group is also a need between steps of one group.
      if (needed && needed.group === last.step.group) reach(needed);
      if (id !== undefined) continue;
      placeInTrail.delete(last.step);
      trail.pop();
    }
  }
  return cycles;
}

/** Replaces a reference during the check. No JSON value equals it, and zod skips the tool's refinements on it. */
const unresolved = Number.NaN;

/** What is wrong with the literal parts of a step's arguments. References are checked once they have values. */
export async function argumentProblems(tool: Tool, args: JsonObject | string): Promise<string[]> {
  if (typeof args === 'string') return [];
  const literal = blankReferences(dropOptionalNulls(tool.input, args));
  const unknown = unknownNames(shapeOf(toJsonSchema(tool.input, 'input')), literal, []).slice(0, 20);
  let issues: Issue[];
  try {
    issues = definiteIssues((await parse(tool.input, literal)).issues, literal);
  } catch (error) {
    return [`uses the tool ${quote(tool.name)}, whose "input" is faulty. ${messageOf(error)}`];
  }
  const others = issues.filter(
    ({ message }) => unknown.length === 0 || !/^Unrecognized key|known field$/.test(message),
  );
  return [
    ...unknown.map(({ path, shape }) => {
      const hint = suggest(path.at(-1) ?? '', fieldNames(shape));
      return `gives ${quote(tool.name)} the unknown argument ${quote(formatPath(path))}.${hint}`;
    }),
    ...describeIssues(others).map((issue) => `has wrong arguments for ${quote(tool.name)}: ${asSentence(issue)}`),
  ];
}

function blankReferences(value: Json): Json {
  return mapTexts(value, (text) => (referencesIn(text).length > 0 ? unresolved : text));
}

/** Most schemas let a name that they don't list pass, and the tool then never sees what the plan meant. */
function unknownNames(shape: Shape, value: Json, path: FieldPath): { path: FieldPath; shape: Shape }[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const field = fieldShape(shape, key);
    if (field) return unknownNames(field, inner, [...path, key]);
    return isObject(value) && mayHold(shape, 'object') ? [{ path: [...path, key], shape }] : [];
  });
}

/** The issues that remain whatever the references resolve to. */
function definiteIssues(issues: Issue[], literal: Json): Issue[] {
  if (issues.length === 0) return issues;
  const keyOf = (path: FieldPath): string => JSON.stringify(path);
  const upTo = (path: FieldPath): string[] => [keyOf([]), ...path.map((_, index) => keyOf(path.slice(0, index + 1)))];
  const blanks: FieldPath[] = [];
  walk(literal, (inner, path) => Object.is(inner, unresolved) && blanks.push([...path]));
  const aroundBlanks = new Set(blanks.flatMap(upTo));
  const undecided = issues.filter(({ composite, path }) => composite && aroundBlanks.has(keyOf(path)));
  const exempt = new Set([...blanks, ...undecided.map(({ path }) => path)].map(keyOf));
  return issues.filter(({ path }) => !upTo(path).some((key) => exempt.has(key)));
}
