// A place in Temporal's order: open runs first, then by end and by start, the latest first, and then by run ID.
import type { WorkflowExecutionInfo } from '@temporalio/client';
import type { RecordedTask } from '../core/contracts/record.js';

export const cursorPattern = /^(open|\d{19})_\d{19}_[\da-f-]{36}$/;

type Timestamp = WorkflowExecutionInfo['raw']['startTime'];

/** At a fixed width, so that they compare as texts do. A `Date` would drop what orders the runs of one millisecond. */
function nanosOf(time: Timestamp): string {
  return String(time?.seconds ?? 0).padStart(10, '0') + String(time?.nanos ?? 0).padStart(9, '0');
}

export function cursorOf({ raw, closeTime, runId }: WorkflowExecutionInfo): string {
  return [closeTime ? nanosOf(raw.closeTime) : 'open', nanosOf(raw.startTime), runId].join('_');
}

export function comesAfter(cursor: string, other: string): boolean {
  const timesOf = (place: string): string => place.slice(0, place.lastIndexOf('_'));
  return timesOf(cursor) === timesOf(other) ? cursor > other : cursor < other;
}

/** Has the server skip all that is before the cursor, apart from the runs of the same millisecond. */
export function conditionAfter(cursor: string): string {
  const [end = '', start = ''] = cursor.split('_');
  const justAfter = (nanos: string): string => new Date(Number(nanos.slice(0, 13)) + 1).toISOString();
  return end === 'open'
    ? `(ExecutionStatus != 'Running' OR StartTime <= '${justAfter(start)}')`
    : `CloseTime <= '${justAfter(end)}'`;
}

const noStart = '0'.repeat(19);

/** In the same order: by its end, or by its start where it has recorded none, and then by its key. */
export function cursorOfStored({ ending, startedAt, key }: RecordedTask): string {
  return [`${ending?.at ?? startedAt}000000`.padStart(19, '0'), noStart, key.padEnd(36, '-')].join('_');
}

export function placeInStore(cursor: string): { at: number; key: string } {
  const [end = '', start, key = ''] = cursor.split('_');
  return { at: Number(end.slice(0, 13)), key: start === noStart ? key.replaceAll('-', '') : '' };
}
