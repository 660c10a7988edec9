import { YnuoError } from './errors.js';
import { canonicalJson, clip, type Json } from './json.js';
import { compareNumerals, losesDigits } from './numerals.js';
import { type Bindings, lookUp, referencePattern, resolveReferences, soleReference } from './references.js';
import { quote } from './suggest.js';

export const conditionForms =
  'Write a reference, a negated one, or one comparison, such as {{steps.order.paid}}, !{{steps.order.paid}} or ' +
  '{{steps.order.total}} > 100.';

const number = String.raw`[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?`;
const operand = String.raw`${referencePattern}|${number}|"(?:[^"\\]|\\.)*"|'[^']*'|\[\]|true|false|null`;
const bareWord = String.raw`\p{L}[\p{L}\p{M}\p{N}_-]*`;

const numeral = new RegExp(`^${number}$`);
const truthTest = new RegExp(String.raw`^(!|not\s)?\s*(${referencePattern}|true|false)$`, 'u');
const comparison = new RegExp(String.raw`^(${operand})\s*([=!]==?|[<>]=?)\s*(${operand}|${bareWord})$`, 'u');

const constants = new Map<string, Json>([
  ['true', true],
  ['false', false],
  ['null', null],
  ['undefined', null],
  ['[]', []],
]);

/** Whether rules can decide the text, or it is words. */
export function isCondition(text: string): boolean {
  return truthTest.test(text.trim()) || comparison.test(text.trim());
}

/** The condition is parsed before anything is resolved, so no value can change what it means. */
export function evaluateCondition(when: string | boolean, bindings: Bindings): boolean {
  if (typeof when === 'boolean') return when;
  const [, negation, subject] = truthTest.exec(when.trim()) ?? [];
  if (subject) return isTruthy(valueOfOperand(subject, bindings)) === (negation === undefined);

  const [, left, operator, right] = comparison.exec(when.trim()) ?? [];
  if (!left || !operator || !right) {
    throw new YnuoError('bad_condition', `${quote(when)} is not a condition. ${conditionForms}`);
  }
  const [a, b] = [valueOfOperand(left, bindings), valueOfOperand(right, bindings)];
  const hasNumber = numeral.test(left) || numeral.test(right) || typeof a === 'number' || typeof b === 'number';
  // Many APIs send amounts as text, so beside a number, a numeral counts as one.
  if (hasNumber && isNumeral(a) && isNumeral(b)) return compare(compareNumerals(`${a}`, `${b}`), operator, 0, when);
  // Two texts are equal only letter by letter, but a number that is too long to be one still sorts by its value.
  if (/^[<>]/.test(operator) && isNumeral(a) && isNumeral(b) && [a, b].some(losesDigits))
    return compare(compareNumerals(`${a}`, `${b}`), operator, 0, when);
  return compare(a, operator, b, when);
}

function valueOfOperand(text: string, bindings: Bindings): Json {
  const reference = soleReference(text);
  if (reference) return lookUp(reference, bindings) ?? null;
  if (numeral.test(text)) return losesDigits(text) ? text : Number(text);
  if (/^["']/.test(text)) {
    const inside = text.startsWith('"') ? text.slice(1, -1).replace(/\\(["\\])/g, '$1') : text.slice(1, -1);
    return soleReference(inside) ? valueOfOperand(inside, bindings) : resolveReferences(inside, bindings);
  }
  const constant = constants.get(text.toLowerCase());
  return constant === undefined ? text : constant;
}

function isTruthy(value: Json): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

function isNumeral(value: Json): boolean {
  return typeof value === 'number' || (typeof value === 'string' && numeral.test(value));
}

function compare(a: Json, operator: string, b: Json, when: string): boolean {
  if (operator.startsWith('=')) return canonicalJson(a) === canonicalJson(b);
  if (operator.startsWith('!')) return canonicalJson(a) !== canonicalJson(b);
  if (a === null || b === null) return false;
  if (typeof a !== typeof b || (typeof a !== 'number' && typeof a !== 'string')) {
    const [left, right] = [a, b].map((value) => clip(JSON.stringify(value), 60));
    throw new YnuoError(
      'bad_condition',
      `The condition ${quote(when)} compares ${left} with ${right}. "${operator}" needs two numbers or two texts.`,
    );
  }
  if (a === b) return operator.endsWith('=');
  return operator.startsWith('<') ? a < b : a > b;
}
