// What takes the place of a tool in a rehearsal. No write or undo gets past this, unless `realWrites` names its tool.
import { isToolError, messageOf, ToolError } from '../../core/errors.js';
import type { Tool, ToolContext } from '../../define/tools/tool.js';
import { digest } from '../../platform/digest.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { noResult, type Rehearsal } from '../../runtime/rehearsal.js';
import { type Delivery, record, recordResult, type SendableDelivery } from './delivery.js';

/** A model that has made the call reads this. */
const unknownOutput = 'This is a rehearsal, so the call was not made and has no result. Go on as if it had worked.';

export async function runRehearsed(
  delivery: SendableDelivery,
  rehearsal: Rehearsal,
  context: ToolContext,
): Promise<unknown> {
  const { tool, args, intent } = delivery;
  const { realWrites, playback } = rehearsal;
  const { requestId, effect, approved } = intent;
  const isUndo = effect === 'undo';
  const proceed = async (): Promise<unknown> => {
    if (isUndo) return realWrites?.made.has(requestId) ? delivery.run(context) : null;
    // A replay's approval of a call that the record lacks is nobody's.
    if (effect === 'read') return !playback || (playback.realReads && !approved) ? delivery.run(context) : noResult;
    if (!realWrites?.tools.includes(tool.name)) return simulate(tool, args, context);
    realWrites.made.add(requestId).add(digest(requestId, 'undo'));
    return delivery.run(context);
  };
  return rehearsal.intercept ? rehearsal.intercept({ tool, args, context, isUndo }, proceed) : proceed();
}

async function simulate(tool: Tool, args: unknown, context: ToolContext): Promise<unknown> {
  try {
    return tool.simulate ? await tool.simulate(args, context) : noResult;
  } catch (error) {
    // Any other error would leave a write in doubt that was never sent.
    throw isToolError(error)
      ? error
      : new ToolError(`Its "simulate" failed: ${messageOf(error)}`, { retryable: false });
  }
}

export function asRehearsed(delivery: Delivery, rehearsal: Rehearsal): Delivery {
  const { task, tool, intent } = delivery;
  const reconcile: Delivery['reconcile'] = (context) =>
    rehearsal.realWrites?.made.has(intent.requestId) && delivery.reconcile
      ? delivery.reconcile(context)
      : (rehearsal.lookUp?.(context) ?? { outcome: 'absent' });
  if (!task.isDryRun) return { ...delivery, reconcile: delivery.reconcile && reconcile };
  // A crash leaves nothing in doubt, so nobody has to be asked.
  return {
    ...delivery,
    reconcile,
    tool: Object.assign(Object.create(tool), { delivery: 'at-least-once', settles: 0 }),
  };
}

export function recordNoResult(delivery: Delivery, { effect, tool }: LedgerEntry): Promise<LedgerEntry> {
  const audit = { type: 'tool_result', outcome: 'not rehearsed' } as const;
  const reason = { code: 'not_rehearsed', message: `The record has no result of ${tool} for these arguments.` };
  if (effect === 'read') return recordResult(delivery, audit, { reason });
  const output = { inline: unknownOutput };
  return record(delivery, audit, (latest) => ({ ...latest, state: 'done', output, hasNoResult: true }));
}
