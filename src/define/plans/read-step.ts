import * as is from '../../core/fields.js';
import { isObject } from '../../core/json.js';
import type { Step } from '../../core/plan.js';
import type { StepKind } from '../../core/step-kinds.js';
import { acceptanceFields, keyAliases, toId, toIds } from './step-fields.js';
import { stepRules } from './step-rules.js';

export interface StepDraft {
  /** Only the keys that are well formed. The ID is empty where there is none. */
  step: Step;
  problems: string[];
  /** The step is clearly of one kind, and has what that kind needs. */
  runnable: boolean;
}

const allKinds = Object.keys(stepRules) as StepKind[];
const kindChoices = allKinds.map((kind) => `${kind === 'steps' ? '' : /^[aeiou]/.test(kind) ? 'an ' : 'a '}"${kind}"`);
const nothingToDo = `has nothing to do. Give it ${kindChoices.slice(0, -1).join(', ')} or ${kindChoices.at(-1)}.`;

const anyKind: is.Fields = Object.fromEntries(
  allKinds
    .flatMap((kind) => Object.entries(stepRules[kind].fields))
    .map(([key, rule]) => [key, { ...rule, required: key === 'id' }]),
);

export function readStep(candidate: unknown): StepDraft {
  if (!isObject(candidate)) {
    const problem = `must be an object with an "id", not ${is.describeValue(candidate)}.`;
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
  const fields = kind && !otherKind ? stepRules[kind].fields : anyKind;
  problems.push(...is.fieldProblems(given, fields));
  problems.push(...kinds.flatMap((each) => stepRules[each].formProblems?.(given) ?? []));
  if (isObject(given.acceptance)) problems.push(...acceptanceProblems(given.acceptance));

  const sound = Object.entries(given).filter(([key, value]) => Object.hasOwn(fields, key) && fields[key]?.test(value));
  const step = { id: typeof given.id === 'string' ? given.id : '', ...Object.fromEntries(sound) } as Step;
  const runnable = fields !== anyKind && kind !== undefined && kind in step && 'args' in given === 'args' in step;
  return { step, problems, runnable };
}

function normalise(candidate: Record<string, unknown>): Record<string, unknown> {
  const { id, goal, requires, acceptance } = candidate;
  return is.withoutNulls({
    ...candidate,
    id: toId(id),
    goal: toId(goal),
    requires: toIds(requires),
    ...Object.assign({}, ...allKinds.map((kind) => stepRules[kind].normalise?.(candidate))),
    acceptance: isObject(acceptance)
      ? is.withoutNulls({ ...acceptance, required: toIds(acceptance.required) })
      : acceptance,
  });
}

/** The kinds whose key the step has, except one that is a field of another: an agent step has an `instruction`. */
function kindsOf(given: Record<string, unknown>): StepKind[] {
  const kinds = allKinds.filter((kind) => kind in given);
  return kinds.filter((kind) => !kinds.some((other) => other !== kind && kind in stepRules[other].fields));
}

function acceptanceProblems(rules: Record<string, unknown>): string[] {
  const problems = is.fieldProblems(rules, acceptanceFields, 'acceptance.');
  if (problems.length === 0 && Number(rules.minLength) > Number(rules.maxLength)) {
    problems.push('has a "minLength" above its "maxLength", so no result could be accepted.');
  }
  return problems;
}
