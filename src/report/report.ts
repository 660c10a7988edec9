import type { TaskEvent } from '../core/events.js';
import { asText, clip } from '../core/json.js';
import type { TaskResult, TaskStatus } from '../core/task.js';
import { type Commands, diagnose, subjectOf } from './diagnose.js';
import { factsOf } from './entries.js';
import { formatNumber } from './format.js';
import { traceOf } from './trace.js';
import type { Report, Snapshot, Stop, Writes } from './types.js';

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

const outputChars = 100_000;
const stops: Record<string, Stop['as']> = { terminated: 'terminated', timed_out: 'timed out' };

/** `ledger` is what the record's `readResult` gives for a task that is still open. */
export function snapshotOf(
  id: string,
  { agent = '', goal = '', startedAt, endedAt }: { agent?: string; goal?: string; startedAt?: Date; endedAt?: Date },
  status: TaskStatus,
  result?: TaskResult,
  ledger?: Writes | null,
): Snapshot {
  const as = stops[result?.reason?.code ?? ''];
  const stop = as && { as, at: endedAt?.getTime() ?? 0 };
  const writes = ledger ? pickWrites(ledger) : undefined;
  return {
    id,
    agent,
    goal,
    status,
    startedAt: startedAt?.getTime(),
    result: result && withShortOutput(result),
    writes,
    stop,
  };
}

function pickWrites({ effects, effectsOmitted, notRehearsed }: Writes): Writes {
  return { effects, effectsOmitted, notRehearsed };
}

function withShortOutput(result: TaskResult): TaskResult {
  const text = asText(result.output);
  if (text.length <= outputChars) return result;
  return { ...result, output: `${clip(text, outputChars)}\n(${formatNumber(text.length)} characters in all)` };
}
