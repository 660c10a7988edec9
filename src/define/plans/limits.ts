import { z } from 'zod';
import { isTime, toMilliseconds } from '../../core/durations.js';
import { withoutNulls } from '../../core/json.js';
import { defaultLimits, type Limits } from '../../core/limits.js';
import type { Duration } from '../../core/plan.js';
import * as is from '../../platform/options.js';

export const limitsSchema = is.options<is.Shape<keyof Limits>>({
  maxParallelTools: is.wholeNumber(1),
  maxIterations: is.wholeNumber(0),
  maxReactSteps: is.wholeNumber(1),
  reflectionThreshold: is.wholeNumber(1),
  reflectEvery: is.wholeNumber(1),
  contextWindowReserve: z.number().min(0).lt(1).describe('a share from 0 to below 1'),
  maxParallelAgents: is.wholeNumber(1),
  maxDepth: is.wholeNumber(0),
  maxRevisions: is.wholeNumber(0),
  orderTimeout: is.duration,
  approvalTimeout: is.duration,
  maxTokens: is.wholeNumber(0),
  maxCost: is.amount,
  deadline: is.duration.or(is.time),
});

/**
 * A caller's limits override the defaults, but can only lower one that the agent states.
 * `startedAt` decides between a deadline that is a duration and one that is a time.
 */
export function mergeLimits(agent: Partial<Limits> = {}, caller: Partial<Limits> = {}, startedAt = Date.now()): Limits {
  const stated = withoutNulls(agent) as Record<string, Duration>;
  const asked = withoutNulls(caller) as Record<string, Duration>;
  const size = (limit: Duration): number => (typeof limit === 'number' ? limit : endOf(limit, startedAt) - startedAt);
  const granted = Object.entries(asked).filter(([key, limit]) => {
    const ceiling = stated[key];
    return ceiling === undefined || size(limit) < size(ceiling);
  });
  return { ...defaultLimits, ...stated, ...Object.fromEntries(granted) };
}

/** In milliseconds since the epoch. */
export function deadlineOf({ deadline }: Partial<Limits>, startedAt: number): number | undefined {
  return deadline === undefined ? undefined : endOf(deadline, startedAt);
}

function endOf(limit: Duration, startedAt: number): number {
  return isTime(limit) ? Date.parse(limit) : startedAt + toMilliseconds(limit);
}
