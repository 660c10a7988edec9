import { ceilings } from '../../core/limits.js';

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
