// Decimal arithmetic, in which 0.1 + 0.2 is 0.3. Only a quotient is rounded.
import { Decimal } from 'decimal.js';
import { losesDigits } from '../../core/numerals.js';
import { Exact } from '../exact-decimal.js';
import { type Budget, fail } from './values.js';

export type Figure = number | Decimal;

/** A figure on the way to a result may be longer than a number, as in `(total / 3 * 1.19).toFixed(2)`. */
const maxDigits = 100;
const Quotient = Decimal.clone({ defaults: true, precision: 15 });

/** The figure that a numeral stands for, with all its digits. */
export function readFigure(numeral: string): Figure {
  return losesDigits(numeral) ? new Exact(numeral) : Number(numeral);
}

export function calculate(left: Figure, operator: string, right: Figure, budget: Budget): Figure {
  if (right === 0 && (operator === '/' || operator === '%')) fail(`it divides ${left} by zero`);
  if (Number.isSafeInteger(left) && Number.isSafeInteger(right) && operator !== '/') {
    const [a, b] = [left as number, right as number];
    const result = operator === '+' ? a + b : operator === '-' ? a - b : operator === '*' ? a * b : a % b;
    if (Number.isSafeInteger(result)) return result;
  }
  const [a, b] = [new Exact(left), new Exact(right)];
  budget.spend(40 + (a.sd() * b.sd() + Math.abs(a.e - b.e) * b.sd() || 0) / 20);
  if (operator === '/') return narrow(new Quotient(a).div(b));
  return narrow(
    operator === '+' ? a.plus(b) : operator === '-' ? a.minus(b) : operator === '*' ? a.times(b) : a.mod(b),
  );
}

export function compareFigures(left: Figure, right: Figure): number {
  if (typeof left !== 'number' || typeof right !== 'number') return new Exact(left).cmp(right);
  return left === right ? 0 : left - right;
}

const roundings = {
  round: Decimal.ROUND_HALF_CEIL,
  floor: Decimal.ROUND_FLOOR,
  ceil: Decimal.ROUND_CEIL,
  trunc: Decimal.ROUND_DOWN,
};

export function roundFigure(figure: Figure, how: keyof typeof roundings): Figure {
  return typeof figure === 'number' ? Math[how](figure) : narrow(figure.toDecimalPlaces(0, roundings[how]));
}

export function negate(figure: Figure): Figure {
  return typeof figure === 'number' ? 0 - figure : figure.negated();
}

/** A half goes away from zero, so 1.005 is "1.01". */
export function toFixed(figure: Figure, places: number): string {
  if (!Number.isInteger(places) || places < 0 || places > maxDigits)
    fail(`toFixed takes from 0 to ${maxDigits} places`);
  if (!Number.isFinite(Number(figure))) fail('its figure is more than a number can hold');
  return new Exact(figure).toFixed(places, Decimal.ROUND_HALF_UP);
}

function narrow(result: Decimal): Figure {
  const number = result.toNumber();
  if (!Number.isFinite(number) || (number === 0 && !result.isZero()) || result.sd() > maxDigits)
    fail('its result is more than a number can hold');
  return (result.sd() <= 15 && result.e > -300) || result.eq(number) ? number : result;
}
