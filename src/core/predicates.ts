// Tests of what reaches a workflow. What a workflow accepts is part of its history, so no library decides it.
import { isObject } from './json.js';

export type Predicate = (value: unknown) => boolean;

export const isText: Predicate = (value) => typeof value === 'string';
export const isFlag: Predicate = (value) => typeof value === 'boolean';

export function isFilledText(value: unknown): value is string {
  return typeof value === 'string' && value.trim() !== '';
}

export function wholeNumber(least: number): Predicate {
  return (value) => Number.isSafeInteger(value) && Number(value) >= least;
}

export function oneOf(...allowed: unknown[]): Predicate {
  return (value) => allowed.includes(value);
}

export function either(...choices: Predicate[]): Predicate {
  return (value) => choices.some((fits) => fits(value));
}

export function optional(fits: Predicate): Predicate {
  return (value) => value === undefined || fits(value);
}

export function listOf(fits: Predicate): Predicate {
  return (value) => Array.isArray(value) && value.every((item) => fits(item));
}

/** Other keys are allowed. */
export function shape(fields: Record<string, Predicate>): Predicate {
  return (value) => isObject(value) && Object.entries(fields).every(([key, fits]) => fits(value[key]));
}
