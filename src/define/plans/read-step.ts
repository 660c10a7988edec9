import * as is from '../../core/fields.js';
import { isObject } from '../../core/json.js';
import type { Step } from '../../core/plan.js';
import type { StepKind } from '../../core/step-kinds.js';
import { acceptanceFields, keyAliases, stepFields, waitFields } from './step-fields.js';

export interface StepDraft {
  /** Only the keys that are well formed. The ID is empty where there is none. */
  step: Step;
  problems: string[];
  /** The step is clearly of one kind, and has what that kind needs. */
  runnable: boolean;
}

const anyKind: is.Fields = Object.fromEntries(
  Object.values(stepFields)
    .flatMap(Object.entries<is.Rule>)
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

  const [kind, otherKind] = kindsOf(given);
  if (!kind) problems.push('has nothing to do. Give it a "tool", an "instruction", an "agent" or a "wait".');
  if (otherKind) problems.push(`has both "${kind}" and "${otherKind}". A step is of one kind, so split it in two.`);
  const fields = kind && !otherKind ? stepFields[kind] : anyKind;
  problems.push(...is.fieldProblems(given, fields));
  if (isObject(given.wait)) problems.push(...waitProblems(given.wait));
  if (isObject(given.acceptance)) problems.push(...acceptanceProblems(given.acceptance));

  const sound = Object.entries(given).filter(([key, value]) => Object.hasOwn(fields, key) && fields[key]?.test(value));
  const step = { id: typeof given.id === 'string' ? given.id : '', ...Object.fromEntries(sound) } as Step;
  const runnable = fields !== anyKind && kind !== undefined && kind in step && 'args' in given === 'args' in step;
  return { step, problems, runnable };
}

/** YAML reads an ID such as 1 as a number. */
export function toId(value: unknown): unknown {
  return Number.isSafeInteger(value) ? String(value) : value;
}

function normalise(candidate: Record<string, unknown>): Record<string, unknown> {
  const { id, goal, requires, tools, wait, acceptance } = candidate;
  return is.withoutNulls({
    ...candidate,
    id: toId(id),
    goal: toId(goal),
    requires: toIds(requires),
    tools: toIds(tools),
    wait: isObject(wait) ? is.withoutNulls(wait) : wait,
    acceptance: isObject(acceptance)
      ? is.withoutNulls({ ...acceptance, required: toIds(acceptance.required) })
      : acceptance,
  });
}

function toIds(value: unknown): unknown[] | undefined {
  return value === undefined || value === null ? undefined : [value].flat().map(toId);
}

function kindsOf(given: Record<string, unknown>): StepKind[] {
  const kinds = (['tool', 'agent', 'instruction', 'wait'] as const).filter((kind) => kind in given);
  return kinds.includes('agent') ? kinds.filter((kind) => kind !== 'instruction') : kinds;
}

function waitProblems(wait: Record<string, unknown>): string[] {
  const [form, ...others] = Object.entries(waitFields).filter(([key]) => key in wait);
  if (form && others.length === 0) return is.fieldProblems(wait, form[1], 'wait.');
  return ['must have exactly one of "duration", "until" and "question" in its "wait".'];
}

function acceptanceProblems(rules: Record<string, unknown>): string[] {
  const problems = is.fieldProblems(rules, acceptanceFields, 'acceptance.');
  if (problems.length === 0 && Number(rules.minLength) > Number(rules.maxLength)) {
    problems.push('has a "minLength" above its "maxLength", so no result could be accepted.');
  }
  return problems;
}
