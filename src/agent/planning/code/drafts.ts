// A step as the compiler holds it, with expressions that may still change, and the plan's steps that come of it.
import { type Expression, pathsIn, replaceIn } from '../../../core/expressions/expression.js';
import { type JsonObject, mapValues } from '../../../core/json.js';
import type { Step } from '../../../core/plans/plan.js';
import { dependenciesOf } from '../../../core/plans/references.js';
import { toJson, toReference } from './values.js';

/** Reads may run together, and so may work orders. A `barrier` may change something or takes time, and runs alone. */
type Company = 'reads' | 'orders' | 'barrier';

export interface Draft {
  id: string;
  company: Company;
  /** Keys of the step that hold no result. */
  fixed: JsonObject;
  fields: Record<string, Expression>;
  members?: Draft[];
}

const maxResultsShown = 20;

export function withMembers(drafts: Draft[]): Draft[] {
  return drafts.flatMap((draft) => [draft, ...withMembers(draft.members ?? [])]);
}

export function expressionsOf(drafts: Draft[]): Expression[] {
  return withMembers(drafts).flatMap(({ fields }) => Object.values(fields));
}

export function replaceInDraft(draft: Draft, replacement: (part: Expression) => Expression | undefined): Draft {
  const fields = mapValues(draft.fields, (value) => replaceIn(value, replacement));
  return { ...draft, fields, members: draft.members?.map((member) => replaceInDraft(member, replacement)) };
}

/** Code reads from top to bottom, so each step waits for the latest ones of other company. `earlier` have results. */
export function stepsOf(drafts: Draft[], earlier: string[]): Step[] {
  const steps: Step[] = [];
  const known = [...earlier];
  let [before, latest]: [Draft[], Draft[]] = [[], []];
  for (const draft of drafts) {
    if (draft.company === 'barrier' || draft.company !== latest[0]?.company) [before, latest] = [latest, []];
    latest.push(draft);
    const step = stepOf(draft);
    const referenced = dependenciesOf(step);
    // A model that is given no value is meant to see the results so far.
    const isBlind = 'instruction' in step && !('agent' in step) && referenced.length === 0;
    const awaited = (draft.fields.after ? pathsIn(draft.fields.after) : []).flatMap(([root, id]) =>
      root === 'steps' && id ? [id] : [],
    );
    const needed = [...awaited, ...(isBlind ? known.slice(-maxResultsShown) : []), ...before.map(({ id }) => id)];
    const requires = [...new Set(needed)].filter((id) => !referenced.includes(id));
    steps.push(requires.length > 0 ? { ...step, requires } : step);
    steps.push(...stepsOf(draft.members ?? [], known).map((member) => ({ group: draft.id, ...member })));
    known.push(...withMembers([draft]).flatMap(({ id, fields, members }) => (fields.value || members ? [] : [id])));
  }
  return steps;
}

function stepOf({ id, fixed, fields: { after: _, ...fields }, members }: Draft): Step {
  const step: JsonObject = { id, ...fixed, ...(members && { steps: members.map((member) => member.id) }) };
  for (const [key, value] of Object.entries(fields)) {
    const isTest = key === 'when' || key === 'until';
    // A plain reference would count an empty list as false, and null as an empty list.
    if (isTest || (key === 'forEach' && value.kind !== 'list')) step[key] = toReference(value, true);
    else
      step[key] = toJson(value, key === 'instruction' || (key === 'wait' && isQuestion(value))) ?? toReference(value);
  }
  return step as unknown as Step;
}

function isQuestion({ kind, parts: [first] }: Expression): boolean {
  const key = first?.parts[0];
  return kind === 'object' && key?.kind === 'literal' && key.value === 'question';
}
