import type { UsageFilter } from '../../core/contracts/controls.js';
import { isDuration, isTime, timeForms, toMilliseconds } from '../../core/durations.js';

/** A date, an ISO 8601 time, milliseconds since the epoch, or a duration before now, such as `30d`. */
export type PointInTime = Date | string | number;

export const momentForms = `a date such as "2030-01-31", ${timeForms}, or a duration before now, such as "30d"`;

export function isMoment(value: unknown): boolean {
  return (
    (value instanceof Date && !Number.isNaN(value.getTime())) ||
    Number.isSafeInteger(value) ||
    isTime(value) ||
    // Looking back, "3M" is more likely to mean months than minutes.
    (typeof value === 'string' && isDuration(value) && !/\d\s*M\b/.test(value))
  );
}

export function periodOf({
  since,
  until,
}: {
  since?: PointInTime;
  until?: PointInTime;
}): Pick<UsageFilter, 'since' | 'until'> {
  const timeOf = (value?: PointInTime): number | undefined => {
    if (value === undefined) return undefined;
    return typeof value === 'string' && isDuration(value)
      ? Date.now() - toMilliseconds(value)
      : new Date(value).getTime();
  };
  return { since: timeOf(since), until: timeOf(until) };
}
