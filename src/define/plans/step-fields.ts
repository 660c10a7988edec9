// The keys that every kind of step has, and what each takes.

import * as is from '../../core/fields.js';
import { ceilings } from '../../core/limits.js';
import type { AcceptanceRules } from '../../core/plan.js';
import { conditionForms, isCondition, soleReference } from '../../core/references.js';

export const isReference = (value: unknown): boolean => soleReference(value) !== undefined;

export const condition = is.rule(
  `a condition. ${conditionForms.slice(0, -1)}`,
  (value) => typeof value === 'boolean' || (typeof value === 'string' && isCondition(value)),
);

export const commonFields: is.Fields = {
  id: is.required(
    is.rule(
      'up to 64 letters, digits, "_" and "-"',
      (value) => typeof value === 'string' && /^[\p{L}\p{M}\p{N}_-]{1,64}$/u.test(value),
    ),
  ),
  goal: is.text,
  name: is.text,
  requires: is.listOf(is.text, 'a list of step IDs'),
  produces: is.text,
  acceptance: is.rule('an object of rules, or a criterion in words', is.either(is.object, is.text).test),
  assumes: is.either(is.text, is.texts),
  expectedDuration: is.duration,
  priority: is.priority,
  forEach: is.rule(
    `one reference to a list, or a list of at most ${ceilings.forEachItems} items`,
    (value) => isReference(value) || (Array.isArray(value) && value.length <= ceilings.forEachItems),
  ),
  inOrder: is.flag,
  when: condition,
  onError: is.oneOf('fail', 'continue', 'stop'),
  repeat: is.flag,
  reason: is.text,
  group: is.text,
};

const statusValue = is.either(is.text, is.rule('a number', Number.isFinite));

export const acceptanceFields: Record<keyof AcceptanceRules, is.Rule> = {
  notEmpty: is.flag,
  status: is.either(statusValue, is.listOf(statusValue, 'a list of those')),
  required: is.listOf(is.filledText, 'a list of field paths'),
  minLength: is.wholeNumber(0),
  maxLength: is.wholeNumber(0),
  contains: is.either(is.text, is.texts),
  noMarkup: is.flag,
  criterion: is.text,
};

/** Other workflow formats' names for our keys, which a spelling suggestion would not find. */
export const keyAliases = new Map([
  ['dependsOn', 'requires'],
  ['depends_on', 'requires'],
  ['needs', 'requires'],
  ['after', 'requires'],
  ['arguments', 'args'],
  ['parameters', 'args'],
  ['params', 'args'],
  ['with', 'args'],
  ['if', 'when'],
  ['condition', 'when'],
  ['prompt', 'instruction'],
  ['description', 'name'],
]);

/** YAML reads an ID such as 1 as a number. */
export function toId(value: unknown): unknown {
  return Number.isSafeInteger(value) ? String(value) : value;
}

export function toIds(value: unknown): unknown[] | undefined {
  return value === undefined || value === null ? undefined : [value].flat().map(toId);
}
