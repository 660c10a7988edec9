// Reads what a person has typed. A value arrives as it was meant, or is refused.
import type { Json } from '../../../core/json.js';
import { spellInvisible } from '../../escape.js';

function significantDigits(number: string): string {
  return number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
}

function checkExact(number: string): void {
  if (significantDigits(number) === significantDigits(`${Number(number)}`)) return;
  throw new Error(`The number ${number} has too many digits to be sent exactly. If it is an ID, put it in quotes.`);
}

/** An invisible character is written as its escape, which JSON reads back as that character. */
export function writeJson(value?: Json): string {
  return value === undefined ? '' : spellInvisible(JSON.stringify(value, null, 2));
}

/** Nothing for an empty box. */
export function readJson(text: string, what: string): Json | undefined {
  if (text.trim() === '') return undefined;
  let parsed: Json;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    throw new Error(`${what} must be JSON. ${(error as Error).message}`);
  }
  for (const number of text.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/-?\d[\d.e+-]*/gi) ?? []) checkExact(number);
  return parsed;
}

/** Refuses 1,500 and 1.500, which mean different amounts in different countries, and 007, which is an ID. */
export function readNumber(typed: string, what: string): number | undefined {
  const text = typed.trim();
  if (text === '') return undefined;
  if (/^-?\d+,(\d\d?|\d{4,})$/.test(text))
    throw new Error(`${what} must have a point before its decimals, as in ${text.replace(',', '.')}.`);
  if (!/^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) || /^-?[1-9]\d{0,2}\.\d\d0$/.test(text))
    throw new Error(
      `${what} must be a plain number, such as 1500 or 1.5, with a point for decimals and no separator of thousands.`,
    );
  checkExact(text);
  return Number(text);
}
