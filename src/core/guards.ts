// What the workflow and the activities both know of the conditions behind a write.
import type { Guards } from './contracts/calls.js';
import type { Step } from './plan.js';
import { pathsReadBy, soleReference } from './references.js';

/** Whether something about a list's items decides which of them get a call: a filter, or a condition on the item. */
export function isChosenList(forEach: Step['forEach'], conditions: unknown, group: string | undefined): boolean {
  const isItem = ([root, id, key]: string[]): boolean =>
    root === 'item' || (root === 'steps' && id === group && key === 'item');
  return soleReference(forEach)?.root === 'expr' || pathsReadBy(conditions).some(isItem);
}

export function stepsBehind({ reads, groups = [], values = [] }: Guards): Step[] {
  return [...reads, ...groups, ...values];
}
