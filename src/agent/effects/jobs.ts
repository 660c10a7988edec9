// A tool may start a long job and end later, with the event that reports it. Until then the ledger has the call as unknown.
import type { EventClaim } from '../../core/contracts/waits.js';
import { eventNameForms, isEventName } from '../../core/decisions/outside-events.js';
import { toMilliseconds } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import type { Duration } from '../../core/plans/plan.js';
import * as is from '../../platform/options.js';
import type { LedgerEntry } from '../../platform/store/effects/ledger.js';
import { takeEvents } from '../events/outside-events.js';
import { type Audit, type Delivery, record, recordResult } from './delivery.js';

/** What `context.waitFor` gives. */
export class Job {
  readonly until?: number;

  constructor(
    readonly event: string,
    options: { timeout?: Duration } = {},
  ) {
    if (!isEventName(event))
      throw new YnuoError('invalid_options', `waitFor takes an event's name, which is ${eventNameForms}.`);
    is.checkOptions('waitFor', options, is.options({ timeout: is.duration }));
    if (options.timeout !== undefined) this.until = Date.now() + toMilliseconds(options.timeout);
  }
}

export async function recordJob(delivery: Delivery, audit: Audit, { event, until }: Job): Promise<LedgerEntry> {
  const awaits = { event: await delivery.task.redactor.mask(event), until };
  return record(delivery, audit, (latest) => ({ ...latest, state: 'unknown', awaits, reason: undefined }));
}

export function claimOf({ requestId, attempts, awaits }: LedgerEntry): EventClaim {
  return { name: awaits?.event ?? '', taker: `${requestId}:${attempts}` };
}

/** Records the job's result if its event has arrived. */
export async function takeJobResult(delivery: Delivery, entry: LedgerEntry): Promise<LedgerEntry> {
  const { task } = delivery;
  if (entry.state !== 'unknown' || !entry.awaits) return entry;
  const [value] = await takeEvents(task, { claims: [claimOf(entry)] });
  if (!value) return entry;
  const inspected = await delivery.inspect(await task.redactor.restore(structuredClone(await task.load(value))));
  return recordResult(delivery, { type: 'tool_result', outcome: inspected.reason ? 'refused' : 'ok' }, inspected);
}

/** A read has then failed, and a write may still happen. */
export function expireJob(delivery: Delivery, { awaits, effect }: LedgerEntry): Promise<LedgerEntry> {
  const message = `The event ${JSON.stringify(awaits?.event)} did not arrive in time.`;
  return record(delivery, { type: 'tool_result', outcome: 'timeout' }, (latest) => ({
    ...latest,
    state: effect === 'read' ? 'failed' : 'unknown',
    awaits: awaits && { ...awaits, expired: true },
    reason: { code: 'tool_timeout', message },
  }));
}
