import { compare, isTruthy, numberPattern, numeral } from './compare.js';
import { YnuoError } from './errors.js';
import type { Json } from './json.js';
import { ceilings } from './limits.js';
import { losesDigits } from './numerals.js';
import { type Bindings, lookUp, referencePattern, resolveReferences, soleReference } from './references.js';
import { quote } from './suggest.js';

export const conditionForms =
  'Write a reference, a negated one, or a comparison, such as {{steps.order.paid}}, !{{steps.order.paid}} or ' +
  '{{steps.order.total}} > 100, and join them with "and", "or" and parentheses.';

const operand = String.raw`${referencePattern}|${numberPattern}|"(?:[^"\\]|\\.)*"|'[^']*'|\[\]|true|false|null`;
const bareWord = String.raw`\p{L}[\p{L}\p{M}\p{N}_-]*`;
const endOfTest = String.raw`(?=\s*(?:$|\)|&&|\|\|)|\s+(?:and|or)\b)`;

const tokens = {
  comparison: new RegExp(String.raw`\s*(${operand})\s*([=!]==?|[<>]=?)\s*(${operand}|${bareWord})${endOfTest}`, 'uy'),
  truth: new RegExp(String.raw`\s*(${referencePattern}|true|false)${endOfTest}`, 'uy'),
  not: /\s*(?:!|not(?=[\s(]))/y,
  and: /\s*(?:&&|and\b)/y,
  or: /\s*(?:\|\||or\b)/y,
  open: /\s*\(/y,
  close: /\s*\)/y,
  end: /\s*$/y,
};

type Test = (bindings: Bindings) => boolean;

const constants = new Map<string, Json>([
  ['true', true],
  ['false', false],
  ['null', null],
  ['undefined', null],
  ['[]', []],
]);

/** Whether rules can decide the text, or it is words. */
export function isCondition(text: string): boolean {
  return parseCondition(text) !== undefined;
}

/** The condition is parsed before anything is resolved, so no value can change what it means. */
export function evaluateCondition(when: string | boolean, bindings: Bindings): boolean {
  if (typeof when === 'boolean') return when;
  const test = parseCondition(when);
  if (!test) throw new YnuoError('bad_condition', `${quote(when)} is not a condition. ${conditionForms}`);
  return test(bindings);
}

function parseCondition(text: string): Test | undefined {
  let at = 0;
  const take = (token: RegExp): string[] | null => {
    token.lastIndex = at;
    const found = token.exec(text);
    if (found) at = token.lastIndex;
    return found;
  };

  function joined(word: 'and' | 'or', depth: number): Test | undefined {
    const tests: Test[] = [];
    do {
      const test = word === 'or' ? joined('and', depth) : single(depth);
      if (!test) return undefined;
      tests.push(test);
    } while (take(tokens[word]));
    return (bindings) => tests[word === 'or' ? 'some' : 'every']((test) => test(bindings));
  }

  function single(depth: number): Test | undefined {
    const [, left, operator, right] = take(tokens.comparison) ?? [];
    if (left && operator && right) {
      const hasNumber = numeral.test(left) || numeral.test(right);
      return (bindings) =>
        compare(valueOfOperand(left, bindings), operator, valueOfOperand(right, bindings), text, {
          hasNumber,
          reveal: bindings.reveal,
        });
    }
    const isNegated = take(tokens.not) !== null;
    const [, subject] = take(tokens.truth) ?? [];
    if (subject) return (bindings) => isTruthy(valueOfOperand(subject, bindings)) !== isNegated;
    const inner = depth < ceilings.nesting && take(tokens.open) && joined('or', depth + 1);
    return inner && take(tokens.close) ? (bindings) => inner(bindings) !== isNegated : undefined;
  }

  const whole = joined('or', 0);
  return take(tokens.end) ? whole : undefined;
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
