// The labels by which tasks are found.

import { isObject } from './json.js';
import { describeValue, quote } from './suggest.js';

export type Labels = Record<string, string>;

const maxLabels = 20;
const maxValueChars = 200;
const namePattern = /^\p{L}[\p{L}\p{N}_./-]{0,63}$/u;

/** What is wrong with them, each as the rest of a sentence. None quotes a text, which may be a secret. */
export function labelProblems(labels: unknown): string[] {
  if (!isObject(labels)) return [];
  const entries = Object.entries(labels);
  if (entries.length > maxLabels) return [`has ${entries.length} labels, and the limit is ${maxLabels}.`];
  return entries.flatMap(([name, value]) => {
    const label = `the label ${quote(name)}`;
    if (!namePattern.test(name))
      return `has ${label}. A name is a letter and up to 63 more letters, digits or characters of "_.-/".`;
    if (typeof value !== 'string') return `has ${describeValue(value)} as ${label}, which must be a text.`;
    if (value.trim() !== '' && value.length <= maxValueChars && !/[\p{Cc}\p{Cs}]/u.test(value)) return [];
    return `has a wrong value for ${label}, which must be one line of 1 to ${maxValueChars} characters.`;
  });
}

export function hasLabels(labels: Labels | undefined, wanted: Labels = {}): boolean {
  return Object.entries(wanted).every(([name, value]) => labels?.[name] === value);
}
