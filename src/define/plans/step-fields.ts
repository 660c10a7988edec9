// The keys that every kind of step has, and what each takes.

import { z } from 'zod';
import { ceilings } from '../../core/limits.js';
import type { AcceptanceRules } from '../../core/plan.js';
import { conditionForms, isCondition, soleReference } from '../../core/references.js';
import * as is from '../../platform/options.js';

export const isReference = (value: unknown): boolean => soleReference(value) !== undefined;

export const condition = z
  .custom((value) => typeof value === 'boolean' || (typeof value === 'string' && isCondition(value)))
  .describe(`a condition. ${conditionForms.slice(0, -1)}`);

const statusValue = is.text.or(z.number().describe('a number'));

export const acceptanceFields = {
  notEmpty: is.flag,
  status: statusValue.or(z.array(statusValue).describe('a list of those')),
  required: z.array(is.filledText).describe('a list of field paths'),
  minLength: is.wholeNumber(0),
  maxLength: is.wholeNumber(0),
  contains: is.text.or(is.texts),
  noMarkup: is.flag,
  criterion: is.text,
} satisfies is.Shape<keyof AcceptanceRules>;

const acceptanceRules = is.options(acceptanceFields).superRefine(({ minLength, maxLength }, context) => {
  if (Number(minLength) > Number(maxLength))
    is.report(context, 'has a "minLength" above its "maxLength", so no result could be accepted.');
});

export const commonFields = {
  id: z
    .string()
    .regex(/^[\p{L}\p{M}\p{N}_-]{1,64}$/u)
    .describe('up to 64 letters, digits, "_" and "-"'),
  goal: is.text,
  name: is.text,
  requires: z.array(is.text).describe('a list of step IDs'),
  produces: is.text,
  acceptance: acceptanceRules.or(is.text).describe('an object of rules, or a criterion in words'),
  assumes: is.text.or(is.texts),
  expectedDuration: is.duration,
  priority: is.priority,
  forEach: z
    .custom((value) => isReference(value) || (Array.isArray(value) && value.length <= ceilings.forEachItems))
    .describe(`one reference to a list, or a list of at most ${ceilings.forEachItems} items`),
  inOrder: is.flag,
  when: condition,
  onError: z.enum(['fail', 'continue', 'stop']),
  repeat: is.flag,
  reason: is.text,
  group: is.text,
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
