import { clip } from '../../core/json.js';
import type { Effect, TaskResult } from '../../core/task.js';
import type { LedgerEntry } from './ledger.js';
import { isInDoubt } from './ledger.js';

const effectsListed = 2_000;

export const madeByAnother = 'Another task has made this write, and this one took its result.';

/** Nothing for a write that certainly didn't happen. */
export function effectOf(entry: LedgerEntry): Effect | undefined {
  const { requestId, tool, state, undo } = entry;
  const write = { requestId, stepId: entry.path + entry.stepId, tool };
  if (isInDoubt(entry)) {
    const job = entry.awaits && `It was started, and the event ${JSON.stringify(entry.awaits.event)} has not arrived.`;
    const message = entry.reason?.message ?? job;
    return { ...write, status: 'unknown', message: message && clip(message, 300) };
  }
  if (state === 'undone') return { ...write, status: 'undone' };
  if (state !== 'done') return undefined;
  if (entry.tookFrom)
    return { ...write, requestId: entry.tookFrom, status: 'applied', reused: true, message: madeByAnother };
  return undo ? { ...write, status: undo.status, message: clip(undo.problem, 300) } : { ...write, status: 'applied' };
}

/** In order of completion. A list too long for a result keeps first what someone must act on. */
export function reportEffects(writes: LedgerEntry[]): Pick<TaskResult, 'effects' | 'effectsOmitted'> {
  const inOrder = [...writes.filter((entry) => !isInDoubt(entry)), ...writes.filter(isInDoubt)];
  const effects = inOrder.flatMap((entry) => effectOf(entry) ?? []);
  if (effects.length <= effectsListed) return { effects };
  const urgency = ({ status }: Effect): number => ['unknown', 'undo_failed', 'applied', 'undone'].indexOf(status);
  const kept = new Set(effects.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, effectsListed));
  return { effects: effects.filter((effect) => kept.has(effect)), effectsOmitted: effects.length - effectsListed };
}

/** The step of the task at `path` that made the call, itself or through a sub-agent. */
export function rootStepOf(entry: LedgerEntry, path: string): string {
  return `${entry.path.slice(path.length)}${entry.stepId}`.split(/[/[]/)[0] as string;
}
