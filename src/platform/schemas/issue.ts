import { createContext, Script } from 'node:vm';
import type { FieldPath } from '../../core/field-paths.js';
import { isDeeperThan, isObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { losesDigits, parseExactJson } from '../../core/numerals.js';

export interface Issue {
  path: FieldPath;
  message: string;
  /** The check depends on the values nested here, as with a union, so one of those may be the cause. */
  composite?: boolean;
  /** What would settle the issue, where a value only came in the wrong form. */
  decodings?: Decoding[];
}

export const tooManyDigits =
  'has more digits, or a larger exponent, than a number holds exactly. Round an amount to 15 digits. An ID must not be rounded, and needs a schema that takes text or a BigInt';

/** Finds where a coercion, as by `z.coerce.number()`, has dropped digits. */
export function roundedNumerals(given: unknown, parsed: unknown, path: FieldPath): Issue[] {
  if (typeof parsed === 'number')
    return losesDigits(given) && Number(given) === parsed ? [{ path, message: tooManyDigits }] : [];
  if (given === parsed || !given || !parsed || typeof given !== 'object' || typeof parsed !== 'object') return [];
  if (ArrayBuffer.isView(given)) return [];
  return Object.entries(given).flatMap(([key, inner]) =>
    roundedNumerals(inner, Reflect.get(parsed, key), [...path, key]),
  );
}

export const tooSlow: Issue = {
  path: [],
  message: 'takes too long to check against its schema, as a text does that nearly fits a pattern',
};

// Reads a value that a schema has refused as the type that the schema asks for, where there is just one way to.

export interface Decoding {
  path: FieldPath;
  from: unknown;
  to: unknown;
  /** JSON could have carried the value as it is. For a Date or a BigInt, text is the proper form. */
  lenient: boolean;
}

/** JSON has neither type, so both travel as text. */
export const asText: Record<string, { schema: object; expected: string }> = {
  date: {
    schema: { type: 'string', format: 'date-time' },
    expected: 'expected a date, or a time with its zone, as text such as "2030-01-31T09:30:00Z"',
  },
  bigint: {
    schema: { type: 'string', pattern: '^-?\\d+$' },
    expected: 'expected a whole number as text, such as "1300000000000000123"',
  },
};

const isoTime = /^((?:\d{4}|[-+]\d{6})-\d\d-(\d\d))(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d))?$/i;

const jsonTypes: Record<string, (value: unknown) => boolean> = {
  array: Array.isArray,
  tuple: Array.isArray,
  object: isObject,
  record: isObject,
  number: (value) => typeof value === 'number',
  int: Number.isInteger,
  integer: Number.isInteger,
  boolean: (value) => typeof value === 'boolean',
};

/** `types` are in the words of zod or of JSON Schema. */
export function decodeAs(types: string[], from: unknown, path: FieldPath): Decoding[] {
  const proper = types.includes('date') ? dateFrom(from) : types.includes('bigint') ? bigintFrom(from) : undefined;
  if (proper !== undefined) return [{ path, from, to: proper, lenient: false }];
  return fromJsonText(from, path, (value) => types.some((type) => jsonTypes[type]?.(value)));
}

/** For a field that takes only the listed values. */
export function decodeAsOneOf(allowed: readonly unknown[], from: unknown, path: FieldPath): Decoding[] {
  if (allowed.some((value) => typeof value === 'bigint' && value === bigintFrom(from)))
    return decodeAs(['bigint'], from, path);
  return fromJsonText(from, path, (value) => value !== null && typeof value !== 'string' && allowed.includes(value));
}

function fromJsonText(from: unknown, path: FieldPath, fits: (value: unknown) => boolean): Decoding[] {
  const to = typeof from === 'string' ? parseExactJson(from) : undefined;
  return to !== undefined && fits(to) && !isDeeperThan(to, ceilings.nesting) ? [{ path, from, to, lenient: true }] : [];
}

/** A time with no zone would mean something else on each worker, and Date takes 30 February for a day in March. */
function dateFrom(value: unknown): Date | undefined {
  const [text, day = '', dayOfMonth] = (typeof value === 'string' && isoTime.exec(value)) || [];
  if (!text || new Date(day).getUTCDate() !== Number(dayOfMonth)) return undefined;
  return Number.isNaN(Date.parse(text)) ? undefined : new Date(text);
}

function bigintFrom(value: unknown): bigint | undefined {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : undefined;
  return typeof value === 'string' && /^-?\d{1,10000}$/.test(value) ? BigInt(value) : undefined;
}

/** The value with the decodings made. It is not changed itself, and is returned as it is where none applies. */
export function applyDecodings(value: unknown, decodings: Decoding[]): unknown {
  const copies = new Set<unknown>();
  const apply = (inner: unknown, decoding: Decoding, depth: number): unknown => {
    const key = decoding.path[depth];
    // After a transform, a path may lead to something other than what was refused.
    if (key === undefined) return inner === decoding.from ? decoding.to : inner;
    if (typeof inner !== 'object' || inner === null || !Object.hasOwn(inner, key)) return inner;
    const before: unknown = Reflect.get(inner, key);
    const after = apply(before, decoding, depth + 1);
    if (Object.is(after, before)) return inner;
    const copy = copies.has(inner) ? inner : Array.isArray(inner) ? [...inner] : { ...inner };
    copies.add(copy);
    Reflect.set(copy, key, after);
    return copy;
  };
  return decodings.reduce((result, decoding) => apply(result, decoding, 0), value);
}

// A pattern can take hours over a short text, and nothing else runs on the worker meanwhile.

export type Limit = <T>(work: () => T) => T;

const milliseconds = 400;
/** A large value may take that long for each so many characters. */
const charsPerLimit = 1_000_000;
const script = new Script('work()');
let context: { work?: () => unknown } | undefined;

/** Whether checking against the schema may take much longer than reading the value does. */
export function mayTakeLong(schema: object): boolean {
  return /"(pattern|patternProperties|format|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/.test(
    JSON.stringify(schema),
  );
}

/** Undefined where the work was stopped. It is tried twice, since the first time the process may only have been held up. */
export function withinTimeLimit<T>(work: () => T, value?: unknown): T | undefined {
  context ??= createContext({});
  for (let tries = 0, timeout = milliseconds; tries < 2; tries += 1) {
    try {
      return script.runInContext(Object.assign(context, { work }), { timeout });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      const chars = JSON.stringify(value, (_key, inner) => (typeof inner === 'bigint' ? 0 : inner))?.length ?? 0;
      timeout = milliseconds * Math.max(1, Math.ceil(chars / charsPerLimit));
    } finally {
      context.work = undefined;
    }
  }
  return undefined;
}
