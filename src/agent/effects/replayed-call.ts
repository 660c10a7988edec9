// What a replay takes over from a recorded call: the values that its schema generated, and its outcome.

import { valueAt } from '../../core/field-paths.js';
import type { Json } from '../../core/json.js';
import type { Tool } from '../../define/tools/tool.js';
import { ageOf } from '../../platform/schemas/schema.js';
import { toTypedJson } from '../../platform/schemas/typed-json.js';
import { isInDoubt, type LedgerEntry } from '../../platform/store/effects/ledger.js';
import type { Playback } from '../../runtime/rehearsal.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { differingPaths, parseArguments, withValueAt } from './arguments/pinned-arguments.js';
import { type Delivery, record, recordResult } from './delivery.js';
import { recordedOutput } from './recorded-call.js';
import { inspectResult, outputSchemaOf } from './results.js';

/** `parsed`, with the recorded value wherever the schema has generated one that is random or follows the clock. */
export async function withGenerated(
  task: TaskContext,
  playback: Playback,
  { tool, ...place }: { tool: Tool; requestId: string; stepId: string },
  { given, parsed }: { given: Json; parsed: unknown },
): Promise<unknown> {
  const recorded = playback.findArguments(task.record, { ...place, tool: tool.name });
  if (!recorded) return parsed;
  const [then, now] = [await task.redactor.restore(recorded.args), toTypedJson(parsed).json];
  const filledIn = differingPaths(now, then).filter(
    (path) => valueAt(given, path) === undefined && valueAt(then, path) !== undefined,
  );
  if (filledIn.length === 0) return parsed;
  const random = differingPaths(now, toTypedJson(await parseArguments(tool, given)).json).map(String);
  const followsClock = (path: string[]): boolean => {
    const { age, tolerance } = ageOf(valueAt(now, path), Date.now());
    return Math.abs(age - ageOf(valueAt(then, path), recorded.at).age) < tolerance;
  };
  return filledIn
    .filter((path) => random.includes(String(path)) || followsClock(path))
    .reduce((value, path) => withValueAt(value, path, withDateAt(then, path, parsed)), parsed);
}

/** The record has a date as text. */
function withDateAt(recorded: Json, path: string[], parsed: unknown): unknown {
  const isDate = path.reduce((outer, key) => Reflect.get(Object(outer), key), parsed) instanceof Date;
  const source = path.reduceRight<unknown>(
    (inner, key) => ({ [key]: inner }),
    new Date(String(valueAt(recorded, path))),
  );
  return isDate ? source : recorded;
}

/** Ends the call as the record's one with the same values ended, if there is one. Today's schema and `check` judge its result. */
export async function repeatOutcome(
  delivery: Delivery,
  playback: Playback,
  claimed: LedgerEntry,
): Promise<LedgerEntry | undefined> {
  const { task, tool, args } = delivery;
  const recorded = await playback.findOutcome(claimed, await task.load((claimed.pinned ?? claimed).args));
  if (!recorded) return undefined;
  const { wrong, failures, attempts, effect, output, outputLost, outputSchema } = recorded;
  const { reason = output ? undefined : { code: 'tool_failed', message: 'It had not ended when its task did.' } } =
    recorded;
  const audit = { type: 'tool_result', outcome: 'as recorded' } as const;
  if (!output || outputLost) {
    const state =
      effect !== 'read' && isInDoubt(recorded) ? 'unknown' : outputLost && effect === 'write' ? 'done' : 'failed';
    const ended = { state, reason, wrong, failures, attempts, output, outputLost } as const;
    return record(delivery, audit, (latest) => ({ ...latest, ...ended, uncertain: state === 'unknown' }));
  }
  const returned = await recordedOutput(task, recorded);
  if (effect === 'undo') return recordResult(delivery, audit, await delivery.inspect(returned));
  // The result has been through its schema once, and a transform must not be applied twice.
  const isParsed = outputSchema === undefined || outputSchema === outputSchemaOf(tool);
  const inspected = await inspectResult(tool, args, returned, { isParsed });
  if (isParsed && reason?.code === 'invalid_result') inspected.reason = reason;
  return recordResult(delivery, audit, inspected);
}
