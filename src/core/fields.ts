// Checks of option objects and plan steps, with messages that name the key and what belongs there.

import { durationForms, isDuration } from './durations.js';
import { YnuoError } from './errors.js';
import { clip, isObject } from './json.js';
import { quote, suggest } from './suggest.js';

export interface Rule {
  /** Completes "must be …". */
  expected: string;
  test(value: unknown): boolean;
  required?: boolean;
}

export type Fields = Record<string, Rule>;

export function rule(expected: string, test: Rule['test']): Rule {
  return { expected, test };
}

export const anything = rule('anything', () => true);
export const text = rule('a text', (value) => typeof value === 'string');
export const filledText = rule('a text that is not empty', (value) => typeof value === 'string' && value.trim() !== '');
export const flag = rule('true or false', (value) => typeof value === 'boolean');
export const object = rule('an object', isObject);
export const list = rule('a list', Array.isArray);
export const callable = rule('a function', (value) => typeof value === 'function');
export const duration = rule(durationForms, isDuration);
export const texts = listOf(text, 'a list of texts');
export const mode = oneOf('direct', 'react', 'plan', 'team');
export const priority = rule('a whole number from 1 (first) to 5 (last)', oneOf(1, 2, 3, 4, 5).test);

export function required(optional: Rule): Rule {
  return { ...optional, required: true };
}

export function wholeNumber(least: number): Rule {
  return rule(`a whole number of at least ${least}`, (value) => Number.isSafeInteger(value) && Number(value) >= least);
}

export function oneOf(...allowed: unknown[]): Rule {
  return rule(allowed.map((value) => JSON.stringify(value)).join(' or '), (value) => allowed.includes(value));
}

export function either(...rules: Rule[]): Rule {
  return rule(rules.map(({ expected }) => expected).join(', or '), (value) => rules.some(({ test }) => test(value)));
}

export function listOf(item: Rule, expected: string): Rule {
  return rule(expected, (value) => Array.isArray(value) && value.every((inner) => item.test(inner)));
}

/** What is wrong with an object, each as the rest of a sentence about it. `prefix` is the path of a nested one. */
export function fieldProblems(given: Record<string, unknown>, fields: Fields, prefix = ''): string[] {
  const unknown = Object.keys(given)
    .filter((key) => !Object.hasOwn(fields, key) && given[key] !== undefined)
    .slice(0, 20)
    .map((key) => `has the unknown key ${quote(prefix + key)}.${suggest(key, Object.keys(fields))}`);
  const wrong = Object.entries(fields).flatMap(([key, { expected, test, required }]) => {
    const value = given[key];
    if (value === undefined) return required ? [`lacks "${prefix}${key}", which must be ${expected}.`] : [];
    return test(value) ? [] : [`has ${describeValue(value)} as "${prefix}${key}", which must be ${expected}.`];
  });
  return [...unknown, ...wrong];
}

/** Throws for an option that is unknown or of the wrong type, which would otherwise be dropped without a word. */
export function checkOptions(caller: string, given: unknown, fields: Fields, code = 'invalid_options'): void {
  if (given !== undefined && !isObject(given))
    throw new YnuoError(code, `${caller} takes an object of options, not ${describeValue(given)}.`);
  const problems = fieldProblems(given ?? {}, fields);
  if (problems.length > 0)
    throw new YnuoError(code, problems.map((problem) => `The call of ${caller} ${problem}`).join('\n'));
}

export function describeValue(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return value.length === 0 ? 'an empty list' : 'a list';
  return isObject(value) ? 'an object' : clip(String(value), 100);
}

/** YAML's empty keys, and clients in other languages, give null for what is absent. */
export function withoutNulls(given: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null && value !== undefined));
}
