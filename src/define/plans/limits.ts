// A task's limits, and the limit on what one payload holds.

import { z } from 'zod';
import { isTime, toMilliseconds } from '../../core/durations.js';
import { withoutNulls } from '../../core/json.js';
import { ceilings, defaultLimits, type Limits } from '../../core/limits.js';
import type { Duration } from '../../core/plans/plan.js';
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

const tooLargeForTemporal =
  `is larger than ${ceilings.requestBytes} bytes as JSON, which is the most that Temporal can carry. ` +
  'Pass large data by an ID or a path, and let a tool read it.';

/** Why a value cannot travel as one JSON payload, as the rest of a sentence about it. It never recurses. */
export function sizeProblem(value: unknown, tooLarge = tooLargeForTemporal): string | undefined {
  const places: [value: unknown, depth: number][] = [[value, 0]];
  let visited = 0;
  for (let place = places.pop(); place; place = places.pop()) {
    const [inner, depth] = place;
    // Each value takes at least a byte. Counting them also stops at circular or heavily shared structures.
    if (++visited > ceilings.requestBytes) return tooLarge;
    const nonJson = nonJsonKind(inner);
    if (nonJson) return `holds ${nonJson}, which JSON cannot carry. Use a text, a number, a list or a plain object.`;
    if (typeof inner !== 'object' || inner === null) continue;
    if (depth > ceilings.nesting)
      return `is nested more than ${ceilings.nesting} levels deep${isCircular(value) ? ', because it holds itself' : ''}. Flatten it.`;
    for (const child of Object.values(inner)) places.push([child, depth + 1]);
  }
  return Buffer.byteLength(JSON.stringify(value) ?? '') > ceilings.requestBytes ? tooLarge : undefined;
}

/** Names a value that JSON would refuse or silently lose. */
function nonJsonKind(value: unknown): string | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if ([Map, Set, RegExp, Promise, Error].some((kind) => value instanceof kind))
    return `a ${Object(value).constructor.name}`;
  if (value instanceof Date && Number.isNaN(value.getTime())) return 'an invalid Date';
  return ['bigint', 'function', 'symbol'].includes(typeof value) ? `a ${typeof value}` : undefined;
}

function isCircular(value: unknown): boolean {
  try {
    JSON.stringify(value);
    return false;
  } catch (error) {
    return error instanceof TypeError && error.message.includes('circular');
  }
}
