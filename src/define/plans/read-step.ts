import { isObject, withoutNulls } from '../../core/json.js';
import type { Step } from '../../core/plan.js';
import type { StepKind } from '../../core/step-kinds.js';
import { describeValue } from '../../core/suggest.js';
import * as is from '../../platform/options.js';
import { commonFields, keyAliases, toId, toIds } from './step-fields.js';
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
