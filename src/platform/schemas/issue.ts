import type { FieldPath } from '../../core/field-paths.js';
import { losesDigits } from '../../core/numerals.js';
import type { Decoding } from './decode.js';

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
