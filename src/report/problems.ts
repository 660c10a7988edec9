// Trouble that a task can have whatever its state, and that would be lost among hundreds of entries.
import { asSentence } from '../core/json.js';
import type { Effect, TaskResult } from '../core/task.js';
import type { Commands } from './diagnose.js';
import { summariseInput } from './facts.js';
import { withItem } from './format.js';
import type { Diagnosis, Entry, Trace } from './types.js';

function placeOf({ tasks }: Trace, { taskId, stepId = '', item }: Entry): string {
  return withItem(`${tasks.find(({ id }) => id === taskId)?.path ?? ''}${stepId}`, item);
}

/** Each points at the item's failed or refused call, which has its input. */
export function failedItems(trace: Trace, commands?: Commands): Diagnosis[] {
  const calls = new Map<string, Entry>();
  const failures = new Map<string, Diagnosis>();
  for (const entry of trace.entries) {
    if (entry.item === undefined || entry.tone !== 'failure') continue;
    const step = placeOf(trace, entry);
    if (entry.kind === 'call' || entry.input || entry.refs) calls.set(step, entry);
    const message = entry.error;
    if (message === undefined) continue;
    const inspect = commands && [commands.inspect(placeOf(trace, { ...entry, item: undefined }))];
    failures.set(step, {
      kind: 'failed',
      step,
      message,
      input: calls.get(step)?.input,
      entry: (calls.get(step) ?? entry).position,
      commands: inspect,
    });
  }
  return [...failures.values()];
}

/** The writes that a rollback left in force, and those of which nobody knows. Until the end, only the log has them. */
export function unsettledWrites(trace: Trace, result?: TaskResult): Diagnosis[] {
  const latest = new Map(trace.entries.map((entry) => [entry.requestId, entry]));
  // A dry run has no write that could be left in force.
  if (result?.notRehearsed) return [];
  if (!result) {
    const left = [...latest.values()].filter(({ inForce }) => inForce);
    return left.map((entry) => ({
      kind: 'in_force',
      step: placeOf(trace, entry),
      message: entry.text,
      input: entry.input,
      entry: entry.position,
    }));
  }
  // A task that is done also has a message on each write whose result it took from another task, and never sent.
  const isUnsettled = ({ requestId, status, message }: Effect): boolean =>
    status === 'applied' ? !!message && (result.status !== 'done' || latest.has(requestId)) : status !== 'undone';
  // A failed undo goes before the writes that never had one.
  const rank = ({ status }: Effect): number => Number(status === 'applied');
  return result.effects
    .filter(isUnsettled)
    .sort((a, b) => rank(a) - rank(b))
    .map(({ requestId, stepId, item, tool, args, status, message }) => {
      const entry = latest.get(requestId);
      const fact = status === 'unknown' ? `It is unknown whether ${tool} had its effect.` : `${tool} was not undone.`;
      return {
        kind: status === 'unknown' ? status : 'in_force',
        step: withItem(stepId, item ?? entry?.item),
        input: summariseInput(args) ?? entry?.input,
        message: message ? `${fact} ${asSentence(message)}` : fact,
        entry: entry?.position,
      };
    });
}
