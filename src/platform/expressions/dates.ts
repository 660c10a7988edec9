// ISO 8601 dates and times. One without a zone is in UTC, so that every worker gives the same result.
import { type Datum, describe, fail } from './values.js';

const isoTime = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d{1,9}))?(Z|[-+]\d\d(?::?\d\d)?)?)?$/;
const day = 86_400_000;

/** Milliseconds since 1970, and the digits of the fraction that follow them. */
function readTime(text: string): [milliseconds: number, rest: number] | undefined {
  const [, date, time = '00:00', fraction = '', zone = 'Z'] = isoTime.exec(text) ?? [];
  // JavaScript takes the 31st of February for a day in March.
  const isDay = date && (date.slice(8) < '29' || new Date(date).getUTCDate() === Number(date.slice(8)));
  const seconds = isDay ? Date.parse(`${date}T${time}${zone.length === 3 ? `${zone}:00` : zone}`) : Number.NaN;
  const nanoseconds = Number(fraction.padEnd(9, '0'));
  return Number.isNaN(seconds) ? undefined : [seconds + Math.floor(nanoseconds / 1e6), nanoseconds % 1e6];
}

/** Negative, zero or positive. Undefined unless both are ISO times. */
export function compareTimes(left: string, right: string): number | undefined {
  const a = readTime(left);
  const b = a && readTime(right);
  return a && b && (a[0] - b[0] || a[1] - b[1]);
}

export function toDate(value: Datum): Date {
  const time = typeof value === 'string' ? readTime(value)?.[0] : value === null ? 0 : value;
  const date = typeof time === 'number' || time instanceof Date ? new Date(time) : undefined;
  return date && !Number.isNaN(date.getTime()) ? date : fail(`${describe(value)} is no ISO 8601 date or time`);
}

function givenDate(value: Datum): Date {
  return toDate(value ?? undefined);
}

/** The whole days from one time to another, negative where the second is earlier. */
export function daysBetween(from: Datum, to: Datum): number {
  return Math.trunc((givenDate(to).getTime() - givenDate(from).getTime()) / day);
}

/** A text keeps its form, with its time of day and its zone. */
export function addDays(date: Datum, days: Datum): string {
  if (typeof days !== 'number' || !Number.isInteger(days)) fail(`${describe(days)} is no whole number of days`);
  const given = givenDate(date);
  const text = typeof date === 'string' ? date : given.toISOString();
  const moved = toDate(toDate(text.slice(0, 10)).getTime() + days * day).toISOString();
  return moved.slice(0, moved.indexOf('T')) + text.slice(10);
}
