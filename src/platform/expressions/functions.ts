// The functions that an expression may call, and the check of any call's form.

import type { Expression } from '../../core/expressions/expression.js';
import { ceilings } from '../../core/limits.js';
import { isNumeral, parseExactJson } from '../../core/numerals.js';
import { quote, suggest } from '../../core/suggest.js';
import { calculate, compareFigures, type Figure, negate, readFigure, roundFigure } from './arithmetic.js';
import { addDays, daysBetween, toDate } from './dates.js';
import type { Dialect } from './dialects.js';
import { type Builtin, keyArgument, methods, numberArgument, textArgument } from './methods.js';
import { type Datum, describe, fail, isFields, isNumber, pack, unpack } from './values.js';

const many = Number.POSITIVE_INFINITY;
const ofOne = (run: (dialect: Dialect, value: Datum) => Datum): Builtin => ({
  takes: [1, 1],
  run: (dialect, [value]) => run(dialect, value),
});
const rounding = (how: 'round' | 'floor' | 'ceil' | 'trunc'): Builtin =>
  ofOne((dialect, value) => roundFigure(dialect.figure(value), how));

const ofDates = (run: (first: Datum, second: Datum) => Datum): Builtin => ({
  takes: [2, 2],
  run(dialect, [first, second]) {
    dialect.budget.spend(80);
    return run(first, second);
  },
});

const extreme = (sign: number): Builtin => ({
  takes: [1, many],
  run: (dialect, args) =>
    args
      .map((arg) => dialect.figure(arg))
      .reduce<Figure>((best, next) => (compareFigures(next, best) * sign > 0 ? next : best), -sign * many),
});

const listing = (name: 'keys' | 'values' | 'entries'): Builtin =>
  ofOne((dialect, value) => {
    if (!isFields(value) && !Array.isArray(value)) fail(`${describe(value)} is not an object`);
    const listed = Object[name](value);
    dialect.budget.spend(listed.length * 6);
    return listed;
  });

const leadingNumeral = (pattern: RegExp): Builtin => ({
  takes: [1, 2],
  run(dialect, [value, radix = 10]) {
    dialect.budget.spend(8);
    if (radix !== 10) fail('only decimal numerals are read');
    const text = dialect.unmasked(dialect.text(value), 'Reading a number').trimStart();
    const [numeral] = (!/^[-+]?0x/i.test(text) && pattern.exec(text)) || [];
    return numeral === undefined ? fail(`${describe(value)} is not a number`) : readFigure(numeral);
  },
});

function pairsOf(dialect: Dialect, value: Datum): [Datum, Datum][] {
  const pairs = dialect.iterate(value).map((pair): [Datum, Datum] => {
    const [key, inner] = Array.isArray(pair) ? pair : fail(`${describe(pair)} is not a pair of a key and a value`);
    return [key, inner];
  });
  dialect.budget.spend(pairs.length * 8);
  return pairs;
}

function range(dialect: Dialect, args: Datum[]): Figure[] {
  const [from = 0, until = 0, step = 1] = args.map((arg) =>
    isNumber(arg) ? arg : fail(`${describe(arg)} cannot count the rounds of a loop`),
  );
  const isInclusive = args[3] === 1;
  const counts: Figure[] = [];
  const goesOn = (order: number): boolean => order < 0 || (order === 0 && isInclusive);
  for (
    let at = from;
    goesOn(compareFigures(at, until) * Math.sign(Number(step)));
    at = calculate(at, '+', step, dialect.budget)
  )
    if (counts.push(at) > ceilings.forEachItems) fail(`a counted loop has at most ${ceilings.forEachItems} rounds`);
  dialect.budget.spend(counts.length);
  return counts;
}

export const functions = new Map<string, Builtin>(
  Object.entries<Builtin>({
    'Math.min': extreme(-1),
    'Math.max': extreme(1),
    'Math.round': rounding('round'),
    'Math.floor': rounding('floor'),
    'Math.ceil': rounding('ceil'),
    'Math.trunc': rounding('trunc'),
    'Math.abs': ofOne((dialect, value) => {
      const figure = dialect.figure(value);
      return compareFigures(figure, 0) < 0 ? negate(figure) : figure;
    }),
    Number: ofOne((dialect, value) => dialect.figure(value)),
    'Number.isInteger': ofOne((_, value) =>
      typeof value === 'object' && isNumber(value) ? value.isInteger() : Number.isInteger(value),
    ),
    parseFloat: leadingNumeral(/^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?/),
    parseInt: leadingNumeral(/^[-+]?\d+/),
    String: ofOne((dialect, value) => dialect.text(value)),
    Boolean: ofOne((dialect, value) => dialect.isTruthy(value)),
    'Array.isArray': ofOne((_, value) => Array.isArray(value)),
    'Object.keys': listing('keys'),
    'Object.values': listing('values'),
    'Object.entries': listing('entries'),
    'Object.fromEntries': ofOne((dialect, value) =>
      Object.fromEntries(pairsOf(dialect, value).map(([key, inner]) => [dialect.key(dialect.text(key)), inner])),
    ),
    'JSON.stringify': {
      takes: [1, 3],
      run(dialect, [value, replacer, indent = 0]) {
        if (replacer !== undefined && replacer !== null) fail('JSON.stringify takes no replacer');
        const json = dialect.json(value);
        if (indent !== 0) sizeOfIndents(dialect, value, 1);
        return value === undefined ? undefined : JSON.stringify(json, null, numberArgument(dialect, indent));
      },
    },
    'JSON.parse': ofOne((dialect, value) => {
      dialect.budget.spend(textArgument(value).length / 2);
      const parsed = parseExactJson(textArgument(value));
      return parsed === undefined ? fail(`${describe(value)} is not JSON`) : parsed;
    }),
    'new Date': {
      takes: [1, 7],
      run(dialect, args) {
        dialect.budget.spend(20);
        const [first] = args;
        if (args.length > 1) return toDate(Date.UTC(...(args.map((arg) => numberArgument(dialect, arg)) as [number])));
        return toDate(isNumber(first) ? Number(first) : first);
      },
    },
    'Date.parse': ofOne((dialect, value) => {
      dialect.budget.spend(20);
      return toDate(textArgument(value)).getTime();
    }),
    daysBetween: ofDates(daysBetween),
    addDays: ofDates((date, days) => addDays(date, isNumeral(days) ? Number(days) : days)),
    'new Set': {
      takes: [0, 1],
      run(dialect, [items]) {
        const keys = dialect.iterate(items ?? []).map((key) => keyArgument(dialect, key));
        dialect.budget.spend(keys.length * 3);
        return new Set(keys);
      },
    },
    'new Map': {
      takes: [0, 1],
      run: (dialect, [pairs]) =>
        new Map(pairsOf(dialect, pairs ?? []).map(([key, value]) => [keyArgument(dialect, key), value])),
    },

    // Only the compiler writes these.
    $range: { takes: [4, 4], run: range },
    $with: { takes: [3, 3], run: withField },
    $pack: ofOne((dialect, value) => pack(value, dialect.budget)),
    $unpack: ofOne((dialect, value) => unpack(value, dialect.budget)),
    $show: ofOne((dialect, value) => {
      const json = value === undefined ? fail('a field is missing, or nothing matched') : dialect.json(value);
      return typeof json === 'string' ? json : JSON.stringify(json);
    }),
  }),
);

/** Each line of indented JSON grows with its depth. */
function sizeOfIndents(dialect: Dialect, value: Datum, depth: number): void {
  dialect.budget.spend(depth);
  if (Array.isArray(value) || isFields(value))
    for (const inner of Object.values(value)) sizeOfIndents(dialect, inner, depth + 1);
}

/** A copy in which one field or item is set. */
function withField(dialect: Dialect, [holder, key, value]: Datum[]): Datum {
  const name = dialect.key(dialect.text(key));
  if (isFields(holder) && name !== '__proto__') {
    dialect.budget.spend(Object.keys(holder).length * 6);
    return { ...holder, [name]: value };
  }
  const index = /^(0|[1-9]\d*)$/.test(name) ? Number(name) : Number.NaN;
  if (!Array.isArray(holder) || !(index <= holder.length)) fail(`${quote(name)} of ${describe(holder)} cannot be set`);
  dialect.budget.spend(holder.length / 10);
  return holder.toSpliced(index, 1, value);
}

export function builtinOf({ kind, name }: Expression & { kind: 'method' | 'call' }): Builtin | undefined {
  return (kind === 'method' ? methods : functions).get(name);
}

/** What is wrong with the form of a call, if the expression is one. */
export function callProblem(expression: Expression): string | undefined {
  if (expression.kind !== 'method' && expression.kind !== 'call') return undefined;
  const { kind, name } = expression;
  const builtin = builtinOf(expression);
  if (!builtin) {
    const known = [...(kind === 'method' ? methods : functions).keys()].filter((other) => !other.startsWith('$'));
    return `there is no ${kind === 'method' ? kind : 'function'} ${quote(name)}.${suggest(name, known)}`;
  }
  const args = expression.parts.slice(kind === 'method' ? 1 : 0);
  const [first] = args;
  const [least, most] = builtin.takes;
  const callbacks = args.filter((arg) => arg.kind === 'function').length;
  const hasCallback =
    first?.kind === 'function' && first.parameters.length <= (builtin.callback ?? -1) && callbacks === 1;
  if (builtin.callback && (args.length > 0 || least > 0) && !hasCallback)
    return `"${name}" takes one function of at most ${builtin.callback} parameters, such as x => x.id`;
  const isSpread = args.some((arg) => arg.kind === 'spread');
  const fits = args.length >= least && args.length <= most && (!isSpread || most === many);
  if (fits && (builtin.callback || callbacks === 0)) return undefined;
  return `"${name}" takes ${least === most ? least : most === many ? `${least} or more` : `from ${least} to ${most}`} ${builtin.callback ? 'arguments' : 'plain values'}`;
}
