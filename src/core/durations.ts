import { YnuoError } from './errors.js';
import type { Duration } from './plans/plan.js';
import { quote } from './suggest.js';

export const durationForms = 'a duration such as "30s", "2 days" or "1h 30m", or a number of milliseconds';
export const timeForms = 'an ISO 8601 time with its zone, such as "2030-01-31T09:00:00Z"';

const day = 86_400_000;
const year = 365.25 * day;
/** Temporal's longest timer. */
const longest = 100 * year;

const units: [spelling: RegExp, milliseconds: number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1_000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, day],
  [/^(w|weeks?)$/, 7 * day],
  [/^(y|yrs?|years?)$/, year],
];

export function isDuration(value: unknown): value is Duration {
  const milliseconds = measure(value);
  return milliseconds >= 0 && milliseconds <= longest;
}

export function toMilliseconds(duration: Duration): number {
  if (isDuration(duration)) return Math.round(measure(duration));
  const shown = typeof duration === 'string' ? quote(duration) : JSON.stringify(duration);
  throw new YnuoError('bad_duration', `${shown} is not a duration from 0 to 100 years. Write ${durationForms}.`);
}

/** A date, or a time with its zone. Without a zone, workers in different places would disagree. */
export function isTime(value: unknown): value is string {
  if (typeof value !== 'string') return false;
  const [, date] = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d))?$/.exec(value) ?? [];
  // Date.parse alone reads 30 February as a day in March.
  return date !== undefined && !Number.isNaN(Date.parse(value)) && new Date(date).toJSON()?.startsWith(date);
}

/** NaN for what is no duration. That includes a numeral without a unit, which may mean seconds or milliseconds. */
function measure(value: unknown): number {
  if (typeof value === 'number') return value;
  if (typeof value !== 'string' || value.length > 100) return Number.NaN;
  const text = value.trim().toLowerCase();
  const parts = [...text.matchAll(/(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)(?:,?\s+(?:and\s+)?)?/gy)];
  if (text === '' || parts.map(([part]) => part).join('') !== text) return Number.NaN;
  return parts.reduce((sum, [, amount, unit = '']) => {
    const size = units.find(([spelling]) => spelling.test(unit))?.[1] ?? Number.NaN;
    return sum + Number(amount) * size;
  }, 0);
}
