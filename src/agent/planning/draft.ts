// A plan as JSON, which scripted tests and stored replies of release 0.1.0 hold: flat, with free-form values as text.
import { z } from 'zod';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { CheckedPlan, PlanProblem } from '../../define/plans/check-plan.js';
import { parseJson } from '../../platform/model/read-json.js';
import {
  itemsFrom,
  listOf,
  objectFrom,
  parseObject,
  sentence,
  textFrom,
  withQuotedReferences,
} from '../../runtime/reply-fields.js';

const draftStep = z.object({
  id: z.string(),
  goal: z.string(),
  /** A tool's or an agent's name. Empty for an instruction or a wait. */
  use: z.string(),
  forEach: z.string(),
  /** A tool's arguments as JSON text, or the instruction. */
  input: z.string(),
  requires: listOf(z.string(), 20),
  produces: sentence,
  acceptance: z.string(),
  /** The rarer fields of a step, as JSON text. */
  options: z.string(),
});

export const draftGoals = listOf(z.object({ id: z.string(), text: sentence }), 6);
export const draftFields = { steps: listOf(draftStep, 30), output: z.string(), outputIsAnswer: z.boolean() };

type DraftStep = z.infer<typeof draftStep>;

export interface Draft {
  goals: z.infer<typeof draftGoals>;
  steps: DraftStep[];
  output: string;
  outputIsAnswer: boolean;
}

/** Brings a reply into the draft's shape, also where it is in the public plan format. */
export function draftFrom(reply: JsonObject): JsonObject {
  return {
    goals: itemsFrom(reply.goals).map((goal) =>
      isObject(goal) ? { id: textFrom(goal.id), text: textFrom(goal.text) } : goal,
    ),
    steps: itemsFrom(reply.steps).map((step) => draftStepFrom(objectFrom(step))),
    output: textFrom(reply.output),
    outputIsAnswer: reply.outputIsAnswer === true,
  };
}

function draftStepFrom(step: JsonObject): DraftStep {
  const { id, goal, use, forEach, input, requires, produces, acceptance, options, args, instruction, ...rest } = step;
  // `tool` and `agent` stay among the options, where they settle the step's kind.
  const stated = Object.entries(rest).filter(([, value]) => value !== null && value !== '');
  return {
    id: textFrom(id),
    goal: textFrom(goal),
    use: textFrom(use),
    forEach: textFrom(forEach),
    input: textFrom(input ?? (rest.tool ? args : (instruction ?? args))),
    requires: itemsFrom(requires).map(textFrom),
    produces: textFrom(produces),
    acceptance: textFrom(acceptance),
    options:
      stated.length > 0
        ? JSON.stringify({ ...parseObject(textFrom(options)), ...Object.fromEntries(stated) })
        : textFrom(options),
  };
}

export interface Candidate {
  plan: { version: 1; goals: Draft['goals']; steps: JsonObject[]; output?: Json };
  /** Fields that held no readable JSON. */
  problems: PlanProblem[];
}

/** The problems of an invalid plan, for the model. Unreadable fields come first, since they cause the rest. */
export function problemsOf(candidate: Candidate, checked: CheckedPlan): string[] {
  return [...candidate.problems, ...(checked.ok ? [] : checked.problems)].map(({ message }) => message);
}

/** The draft in the public plan format, not yet checked. `isAgent` tells an agent's name from a tool's. */
export function candidateFrom(written: Draft, isAgent: (name: string) => boolean): Candidate {
  const draft = withWholeReferences(written);
  const problems: PlanProblem[] = [];
  const steps = draft.steps.map((step) => stepFrom(step, isAgent, problems));
  const output = outputFrom(draft);
  return { plan: { version: 1, goals: draft.goals, steps, ...(output !== undefined && { output }) }, problems };
}

/** Weak models write `{{order.total}}` for `{{steps.order.total}}`. */
function withWholeReferences(draft: Draft): Draft {
  const ids = new Set(
    draft.steps.map(({ id }) => id).filter((id) => !['steps', 'inputs', 'item', 'task'].includes(id)),
  );
  const qualify = (text: string): string =>
    text.replace(/\{\{\s*([\w-]+)(?=[.[]|\s*\}\})/g, (start, root) => (ids.has(root) ? `{{steps.${root}` : start));
  const steps = draft.steps.map((step) => {
    return { ...step, input: qualify(step.input), forEach: qualify(step.forEach), options: qualify(step.options) };
  });
  return { ...draft, steps, output: qualify(draft.output) };
}

function stepFrom(draft: DraftStep, isAgent: (name: string) => boolean, problems: PlanProblem[]): JsonObject {
  const readObject = (field: 'input' | 'options' | 'acceptance'): JsonObject => {
    const object = parseObject(draft[field]);
    if (object) return object;
    const hint = field === 'options' ? ` Leave it "" unless it is needed: a tool's arguments belong in "input".` : '';
    const message = `In step "${draft.id}", "${field}" must hold a JSON object, written as text.${hint}`;
    problems.push({ stepId: draft.id, message });
    return {};
  };
  const { requires: alsoRequired, ...options } = readObject('options');
  const requires = [...draft.requires, ...itemsFrom(alsoRequired).map(textFrom)];
  const step: JsonObject = { ...options, id: draft.id };
  if (draft.goal) step.goal = draft.goal;
  if (draft.use) step[isAgent(draft.use) ? 'agent' : 'tool'] = draft.use;
  if ('tool' in step) step.args = isReference(draft.input) ? draft.input.trim() : readObject('input');
  else if (!('wait' in step)) step.instruction = draft.input;
  if (draft.forEach.trim()) step.forEach = structureIn(draft.forEach);
  if (requires.length > 0) step.requires = requires;
  if (draft.produces) step.produces = draft.produces;
  if (/^(notEmpty|noMarkup)$/.test(draft.acceptance)) {
    step.acceptance = { [draft.acceptance]: true };
  } else if (draft.acceptance.trim()) {
    step.acceptance = isStructure(draft.acceptance) ? readObject('acceptance') : draft.acceptance;
  }
  return step;
}

/** Weak models name the step bare, or describe the output in words, which must not become the answer. */
function outputFrom({ output, steps }: Draft): Json | undefined {
  if (steps.some((step) => step.id === output)) return `{{steps.${output}}}`;
  return output.includes('{{') ? structureIn(output) : undefined;
}

function isReference(text: string): boolean {
  return /^\{\{[^{}]+\}\}$/.test(text.trim()) && !text.includes('":');
}

function isStructure(text: string): boolean {
  return /^(\{(?!\{)|\[)/.test(text.trim());
}

function structureIn(text: string): Json {
  return (isStructure(text) && parseJson(withQuotedReferences(text))) || text;
}
