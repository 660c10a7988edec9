// Runs a program on Node itself. Only the operators are rewritten, for decimal arithmetic and the order of numerals and times.
import { types } from 'node:util';
import { parse } from 'acorn';
import { effects, inputs } from './world.mjs';

const AsyncFunction = (async () => {}).constructor;
const day = 86_400_000;

/** A number as a whole number of a power of ten. */
function scaled(number) {
  const [digits, exponent = 0] = String(number).split('e');
  const [whole, fraction = ''] = digits.split('.');
  return [BigInt(whole + fraction), Number(exponent) - fraction.length];
}

function rounded(digits, dropped) {
  const unit = 10n ** BigInt(dropped);
  return (digits + (digits < 0n ? -unit : unit) / 2n) / unit;
}

function exactly(left, operator, right) {
  const [[a, p], [b, q]] = [scaled(left), scaled(right)];
  if (operator === '*') return [a * b, p + q];
  if (operator === '/') {
    const quotient = (a * 10n ** 60n) / b;
    const dropped = Math.max(0, String(quotient).replace('-', '').length - 15);
    return [rounded(quotient, dropped), p - q - 60 + dropped];
  }
  const least = Math.min(p, q);
  const [x, y] = [a * 10n ** BigInt(p - least), b * 10n ** BigInt(q - least)];
  return [operator === '+' ? x + y : operator === '-' ? x - y : x % y, least];
}

function rewritten(source) {
  const write = (node) => {
    const children = Object.values(node)
      .flat()
      .filter((child) => typeof child?.type === 'string');
    const parts = [...new Map(children.map((child) => [child.start, child])).values()].sort(
      (a, b) => a.start - b.start,
    );
    if (node.type === 'BinaryExpression' && node.operator !== 'in')
      return `$.operate(${write(node.left)}, '${node.operator}', ${write(node.right)})`;
    if (node.type === 'AssignmentExpression' && node.operator === '+=')
      return `(${write(node.left)} = $.operate(${write(node.left)}, '+', ${write(node.right)}))`;
    if (node.type === 'UpdateExpression')
      return `(${write(node.argument)} = $.operate(+${write(node.argument)}, '${node.operator[0]}', 1))`;
    if (node.type === 'CallExpression' && node.callee.property?.name === 'toFixed')
      return `$.toFixed(${write(node.callee.object)}, ${node.arguments.map(write)})`;
    let [text, at] = ['', node.start];
    for (const part of parts) {
      const isNoted = node.type === 'TemplateLiteral' && part.type !== 'TemplateElement';
      text += source.slice(at, part.start) + (isNoted ? `$.noted(String(${write(part)}))` : write(part));
      at = part.end;
    }
    text += source.slice(at, node.end);
    const isPlainCall = node.type === 'CallExpression' && !source.slice(node.start, node.end).includes('?.');
    return isPlainCall || node.type === 'UnaryExpression' ? `$.noted(${text})` : text;
  };
  return write(parse(source, { ecmaVersion: 2023, allowReturnOutsideFunction: true, allowAwaitOutsideFunction: true }));
}

/** A loop may add to its own list. */
const maxOperations = 1_000_000;

/** `isDoubtful` says that a value came up at which a plan may stop: NaN, "undefined" in a text, or two objects that are alike. */
export async function runOnNode(source, world) {
  const outcome = { writes: world.writes, isDoubtful: false, isInexact: false };
  const noted = (value) => {
    outcome.isDoubtful ||=
      typeof value === 'number'
        ? !Number.isFinite(value)
        : typeof value === 'string' && /undefined|\[object/.test(value);
    return value;
  };
  const isNumeral = (value) => typeof value === 'string' && /^[-+]?(\d+(\.\d+)?|\.\d+)(e[-+]?\d+)?$/i.test(value);
  const isTime = (value) => typeof value === 'string' && /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[-+]\d\d:\d\d))?$/.test(value);
  const native = new Map();
  let operations = 0;
  function operate(left, operator, right) {
    outcome.isEndless = ++operations > maxOperations;
    if (outcome.isEndless) throw new Error('It does not end.');
    if (!native.has(operator)) native.set(operator, new Function('a', 'b', `return a ${operator} b`));
    const plain = native.get(operator);
    // The time of an invalid date is NaN.
    for (const operand of [left, right]) if (types.isDate(operand)) noted(Number(operand));
    if (/^[<>]/.test(operator)) {
      if (isNumeral(left) && isNumeral(right)) return plain(Number(left), Number(right));
      return isTime(left) && isTime(right) ? plain(Date.parse(left), Date.parse(right)) : plain(left, right);
    }
    if (/^[=!]/.test(operator))
      outcome.isDoubtful ||=
        typeof left === 'object' && left !== null && JSON.stringify(left) === JSON.stringify(right);
    const result = noted(plain(left, right));
    if (typeof result !== 'number' || !Number.isFinite(result)) return result;
    const [digits, exponent] = exactly(Number(left), operator, Number(right));
    outcome.isInexact ||= String(digits).replace(/^-|0+$/g, '').length > 15;
    return Number(`${digits}e${exponent}`);
  }
  function toFixed(number, places) {
    if (!Number.isFinite(number)) return number.toFixed(places);
    const [digits, exponent] = scaled(Math.abs(number));
    const whole = -exponent > places ? rounded(digits, -exponent - places) : digits * 10n ** BigInt(exponent + places);
    return `${number < 0 ? '-' : ''}${String(whole)
      .padStart(places + 1, '0')
      .replace(new RegExp(`(?=.{${places}}$)`), '.')}`;
  }
  const globals = {
    $: { operate, noted, toFixed },
    inputs: structuredClone(inputs),
    $daysBetween: (from, to) => Math.trunc((Date.parse(to) - Date.parse(from)) / day),
    $addDays: (date, days) =>
      new Date(Date.parse(date.slice(0, 10)) + days * day).toISOString().slice(0, 10) + date.slice(10),
    ...Object.fromEntries(Object.keys(effects).map((name) => [name, (args) => world.call(name, args)])),
  };
  const program = new AsyncFunction(...Object.keys(globals), rewritten(source));
  try {
    await program(...Object.values(globals));
  } catch (error) {
    if (error.message !== 'no') outcome.error = error.message;
  }
  return outcome;
}
