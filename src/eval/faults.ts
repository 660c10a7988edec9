import { once } from 'node:events';
import { toMilliseconds } from '../core/durations.js';
import { ToolError } from '../core/errors.js';
import { isObject } from '../core/json.js';
import { matchesCall } from './case.js';
import type { Fault } from './case-schema.js';

/** The faults of one run, each with its own count of the attempts that it matches. */
export class Faults {
  private readonly counts = new Map<Fault, number>();
  private readonly fired = new Set<Fault>();

  constructor(private readonly faults: Fault[]) {}

  /** Counts an attempt, and gives the first fault that hits it. */
  next(tool: string, args: unknown): Fault | undefined {
    const hits = this.faults.filter((fault) => {
      if (!matchesCall({ tool, args }, fault)) return false;
      const count = (this.counts.get(fault) ?? 0) + 1;
      this.counts.set(fault, count);
      return fault.nth === undefined || [fault.nth].flat().includes(count);
    });
    if (hits[0]) this.fired.add(hits[0]);
    return hits[0];
  }

  unfired(): Fault[] {
    return this.faults.filter((fault) => !this.fired.has(fault));
  }
}

/** `call` does what the tool would have done without the fault. */
export async function inject(fault: Fault, call: () => Promise<unknown>, signal: AbortSignal): Promise<unknown> {
  switch (fault.kind) {
    case 'transient':
      throw new ToolError(fault.message ?? 'HTTP 503: Service Unavailable');
    case 'permanent':
      throw new ToolError(fault.message ?? 'HTTP 400: Bad Request', { retryable: false });
    case 'rate_limit':
      throw new ToolError(fault.message ?? 'HTTP 429: Too Many Requests', {
        retryAfter: toMilliseconds(fault.retryAfter ?? '1s'),
      });
    case 'timeout':
      if (!signal.aborted) await once(signal, 'abort');
      throw signal.reason;
    case 'lost_reply':
      await call();
      // Not a ToolError, which would say that nothing happened.
      throw new Error(fault.message ?? 'The connection was reset.');
    case 'empty':
      return emptied(await call());
    case 'result':
      return structuredClone(fault.result);
  }
}

/** Keeps the shape and the numbers, such as a status of 200, and loses every text and list. */
function emptied(value: unknown): unknown {
  if (typeof value === 'string') return '';
  if (Array.isArray(value)) return [];
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, emptied(inner)]))
    : value;
}
