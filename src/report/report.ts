import type { TaskEvent } from '../core/events.js';
import { type Commands, diagnose, subjectOf } from './diagnose.js';
import { factsOf } from './entries.js';
import { pickWrites } from './snapshot.js';
import { traceOf } from './trace.js';
import type { Report, Snapshot } from './types.js';

/** The one view of a task, which the terminal, the report's file and the console all show. */
export function reportOf(snapshot: Snapshot, events: TaskEvent[], commands?: Commands): Report {
  const { id, status, result, stop } = snapshot;
  const trace = traceOf(id, events, status, stop);
  const [own] = trace.tasks;
  own.agent ||= snapshot.agent;
  own.goal ||= snapshot.goal;
  if (events.length === 0) trace.startedAt = snapshot.startedAt ?? trace.startedAt;
  // The log names a request without its arguments.
  const open = new Map(status.waitingFor.map((wait) => [wait.id, wait]));
  for (const entry of trace.entries) {
    const wait = entry.kind === 'wait' && open.get(entry.requestId ?? '');
    if (wait) entry.facts.unshift(...factsOf({ Input: subjectOf(wait) }));
  }
  const writes = result ? pickWrites(result) : snapshot.writes;
  return { ...trace, attention: diagnose(trace, snapshot, commands), result, writes, stop };
}
