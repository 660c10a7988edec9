// Every page shows every time in the browser's time zone, and names the zone.
import type { VNode } from 'preact';

/** An ISO string, or milliseconds since the epoch. */
type Moment = string | number | Date;

const format = new Intl.DateTimeFormat(undefined, {
  year: 'numeric',
  month: 'short',
  day: 'numeric',
  hour: 'numeric',
  minute: '2-digit',
  second: '2-digit',
  timeZoneName: 'short',
});

export function formatTime(at: Moment): string {
  return format.format(new Date(at));
}

export function Time({ at }: { at: Moment }): VNode {
  return <time dateTime={new Date(at).toISOString()}>{formatTime(at)}</time>;
}
