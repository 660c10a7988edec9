// What may have shaped a value: the untrusted tools whose results went into it, and whether a model did.

import type { Guards } from '../contracts/calls.js';
import type { Step } from './plan.js';
import { dependenciesOf, pathsReadBy, referringParts, soleReference, stepsReferencedBy } from './references.js';
import { criterionOf } from './step-kinds.js';

/** Names of tools, `a message`, and the two marks below. It is absent for a value that only the caller and trusted tools gave. */
export type Taint = string[];

/** A model wrote it, and so whatever strangers have put into the conversation. Only activities know what that is. */
export const fromModel = 'a model';
/** An earlier release, or a task that was terminated, did not record which content it was. */
export const fromEarlierContent = 'earlier content';

/** The names are for people, and the state must stay small. */
const toolsNamed = 5;

export function joinTaints(...taints: (Taint | undefined)[]): Taint | undefined {
  const all = new Set(taints.flatMap((taint) => taint ?? []));
  const mark = all.delete(fromModel) ? [fromModel] : [];
  return all.size + mark.length > 0 ? [...[...all].slice(0, toolsNamed), ...mark] : undefined;
}

export function hasUntrustedContent(taint: Taint | undefined): boolean {
  return taint?.some((source) => source !== fromModel) ?? false;
}

/** A large step reaches the workflow as an outline, which has `reads` in place of its arguments. */
export type StepOutline = Step & { stored?: string; reads?: string[] };

/** The steps whose results go into this one. Those that it only comes after are left out. */
export function stepsReadBy(step: StepOutline): string[] {
  if (step.stored) return step.reads ?? dependenciesOf(step);
  const referenced = stepsReferencedBy(referringParts(step).map(([, value]) => value)).filter((id) => id !== step.id);
  return step.group === undefined ? referenced : [...referenced, step.group];
}

/** What its result says decides whether the steps after it run. Rules about its mere shape don't count. */
export function isGate(step: Step): boolean {
  const { status, contains } = typeof step.acceptance === 'object' ? step.acceptance : {};
  return (step.assumes ?? status ?? contains ?? criterionOf(step)) !== undefined;
}

/** Whether something about a list's items decides which of them get a call: a filter, or a condition on the item. */
export function isChosenList(forEach: Step['forEach'], conditions: unknown, group: string | undefined): boolean {
  const isItem = ([root, id, key]: string[]): boolean =>
    root === 'item' || (root === 'steps' && id === group && key === 'item');
  return soleReference(forEach)?.root === 'expr' || pathsReadBy(conditions).some(isItem);
}

export function stepsBehind({ reads, groups = [], values = [] }: Guards): Step[] {
  return [...reads, ...groups, ...values];
}
