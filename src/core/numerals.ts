// A number holds about 15 digits, and JSON.parse silently rounds the rest. Such numerals are kept as text.
import type { Json } from './json.js';

const decimal = /^([-+]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d+))?$/;
const mayLoseDigits = /\d[\d.]{15}|\d[eE][-+]?\d{3}/;

const numeral = /^[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?$/;

export function isNumeral(value: unknown): boolean {
  return typeof value === 'string' && numeral.test(value);
}

/** The number that a numeral stands for, unless reading it would drop a digit, as of `01234` or a 20-digit ID. */
export function exactNumber(text: string): number | undefined {
  return numeral.test(text) && !/^[-+]?0\d/.test(text) && !losesDigits(text) ? Number(text) : undefined;
}

/** The value is `sign` × 0.`digits` × 10^`exponent`, and `digits` has no zero at either end. */
function partsOf(numeral: string): { sign: number; digits: string; exponent: number } {
  const [, sign, whole = '', fraction = '', exponent = '0'] = decimal.exec(numeral) ?? [];
  const significant = (whole + fraction).replace(/^0+/, '');
  if (significant === '') return { sign: 0, digits: '', exponent: 0 };
  return {
    sign: sign === '-' ? -1 : 1,
    digits: significant.replace(/(?<!0)0+$/, ''),
    exponent: Number(exponent) + significant.length - fraction.length,
  };
}

/** Negative, zero or positive, by all the digits of two decimal numerals. */
export function compareNumerals(left: string, right: string): number {
  const [a, b] = [partsOf(left), partsOf(right)];
  if (a.sign !== b.sign) return a.sign - b.sign;
  if (a.exponent !== b.exponent) return a.sign * (a.exponent - b.exponent);
  return a.digits === b.digits ? 0 : a.digits < b.digits ? -a.sign : a.sign;
}

/** Whether the value is a decimal numeral that would read differently as a number. */
export function losesDigits(value: unknown): value is `${number}` {
  if (typeof value !== 'string' || !mayLoseDigits.test(value) || !decimal.test(value)) return false;
  const number = Number(value);
  return !Number.isFinite(number) || compareNumerals(value, String(number)) !== 0;
}

/** JSON text in which each numeral that would lose digits is in quotes. */
export function quoteLongNumerals(json: string, isLong: (numeral: string) => boolean = losesDigits): string {
  if (!mayLoseDigits.test(json)) return json;
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    return !inString && isLong(token) ? `"${token}"` : token;
  });
}

/** As JSON.parse, but a numeral that would lose digits becomes text. Undefined where the text is not JSON. */
export function parseExactJson(text: string): Json | undefined {
  try {
    // First as it stands, because quotes could turn what is not JSON into JSON.
    const value: Json = JSON.parse(text);
    const quoted = quoteLongNumerals(text);
    return quoted === text ? value : JSON.parse(quoted);
  } catch {
    return undefined;
  }
}
