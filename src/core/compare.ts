import { YnuoError } from './errors.js';
import { asItIs, type Reveal } from './field-paths.js';
import { canonicalJson, clip, type Json } from './json.js';
import { compareNumerals, losesDigits } from './numerals.js';
import { quote } from './suggest.js';

export const numberPattern = String.raw`[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?`;
export const numeral = new RegExp(`^${numberPattern}$`);

export function isTruthy(value: Json | undefined): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

/** The number that a numeral stands for, unless reading it would drop a digit, as of `01234` or a 20-digit ID. */
export function exactNumber(text: string): number | undefined {
  return numeral.test(text) && !/^[-+]?0\d/.test(text) && !losesDigits(text) ? Number(text) : undefined;
}

/**
 * `source` is the condition as written, for the error where the values have no order. `hasNumber` says that a side is
 * a number, even if one too long to be held as one.
 */
export function compare(
  left: Json,
  operator: string,
  right: Json,
  source: string,
  { hasNumber = false, reveal = asItIs }: { hasNumber?: boolean; reveal?: Reveal } = {},
): boolean {
  const [a, b] = [reveal(left), reveal(right)];
  // Many APIs send amounts as text, so beside a number, a numeral counts as one. Two texts are equal only letter by
  // letter, but a number that is too long to be one still sorts by its value.
  const isByValue =
    isNumeral(a) &&
    isNumeral(b) &&
    (hasNumber ||
      typeof a === 'number' ||
      typeof b === 'number' ||
      (/^[<>]/.test(operator) && [a, b].some(losesDigits)));
  const holds = isByValue ? compareValues(compareNumerals(`${a}`, `${b}`), operator, 0) : compareValues(a, operator, b);
  if (holds !== undefined) return holds;
  const [one, other] = [left, right].map((value) => clip(JSON.stringify(value), 60));
  throw new YnuoError(
    'bad_condition',
    `The condition ${quote(source)} compares ${one} with ${other}. "${operator}" needs two numbers or two texts.`,
  );
}

/** Undefined where the two have no order. */
function compareValues(a: Json, operator: string, b: Json): boolean | undefined {
  if (operator.startsWith('=')) return canonicalJson(a) === canonicalJson(b);
  if (operator.startsWith('!')) return canonicalJson(a) !== canonicalJson(b);
  if (a === null || b === null) return false;
  if (typeof a !== typeof b || (typeof a !== 'number' && typeof a !== 'string')) return undefined;
  if (a === b) return operator.endsWith('=');
  return operator.startsWith('<') ? a < b : a > b;
}

function isNumeral(value: Json): boolean {
  return typeof value === 'number' || (typeof value === 'string' && numeral.test(value));
}
