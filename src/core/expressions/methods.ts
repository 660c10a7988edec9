// The methods that an expression may call. Each has the meaning of its namesake in JavaScript, where there is one.
import { compare, isTruthy } from '../compare.js';
import { YnuoError } from '../errors.js';
import type { Reveal } from '../field-paths.js';
import { describeValue } from '../fields.js';
import { asText, isObject, type Json } from '../json.js';
import { quote } from '../suggest.js';
import type { Expression } from './expression.js';

/** Undefined stands for what is absent: a missing field, or the match that `find` did not find. */
export type Found = Json | undefined;
type Callback = (item: Json) => Found;

export function present(value: Found): Json {
  if (value !== undefined) return value;
  throw new YnuoError('bad_reference', 'a field is missing, or nothing matched');
}

function itemsOf(subject: Json): Json[] {
  if (typeof subject === 'object' && subject !== null) return Object.values(subject);
  throw new YnuoError('bad_reference', `${describeValue(subject)} is neither a list nor an object`);
}

function expected<T extends 'string' | 'number'>(type: T, value: Found): T extends 'string' ? string : number {
  if (typeof value === type) return value as T extends 'string' ? string : number;
  throw new YnuoError('bad_reference', `${describeValue(value ?? null)} is not a ${type}`);
}

const textOrItems = (subject: Json): string | Json[] => (typeof subject === 'string' ? subject : itemsOf(subject));

function sortBy(items: Json[], keyOf: Callback): Json[] {
  const keyed = items.map((item) => ({ item, key: sortKey(present(keyOf(item) ?? undefined)) }));
  const isBefore = (a: Json, b: Json): number => Number(compare(a, '<', b, 'sortBy'));
  return keyed.sort((a, b) => isBefore(b.key, a.key) - isBefore(a.key, b.key)).map(({ item }) => item);
}

/** Amounts that come as text are ordered as amounts. */
function sortKey(key: Json): Json {
  return typeof key === 'string' && /^-?\d{1,15}(\.\d+)?$/.test(key) ? Number(key) : key;
}

const methodsWithFunction: Record<string, (items: Json[], each: Callback) => Found> = {
  filter: (items, each) => items.filter((item) => isTruthy(each(item))),
  find: (items, each) => items.find((item) => isTruthy(each(item))),
  some: (items, each) => items.some((item) => isTruthy(each(item))),
  every: (items, each) => items.every((item) => isTruthy(each(item))),
  map: (items, each) => items.map((item) => present(each(item))),
  flatMap: (items, each) => items.flatMap((item) => present(each(item))),
  sortBy,
};

/** Each with the fewest and the most arguments that it takes. */
const plainMethods: Record<string, [least: number, most: number, run: (subject: Json, args: Found[]) => Found]> = {
  values: [0, 0, itemsOf],
  keys: [0, 0, (subject) => (isObject(subject) ? Object.keys(subject) : itemsOf(subject).map((_, index) => index))],
  flat: [0, 0, (subject) => itemsOf(subject).flat()],
  reverse: [0, 0, (subject) => itemsOf(subject).reverse()],
  concat: [1, 1, (subject, [more]) => itemsOf(subject).concat(present(more))],
  join: [0, 1, (subject, [between = ',']) => itemsOf(subject).map(asText).join(expected('string', between))],
  at: [1, 1, (subject, [index]) => textOrItems(subject).at(expected('number', index))],
  slice: [
    1,
    2,
    (subject, [from, to = Infinity]) => textOrItems(subject).slice(expected('number', from), expected('number', to)),
  ],
  includes: [
    1,
    1,
    (subject, [wanted = null]) =>
      typeof subject === 'string'
        ? subject.includes(asText(wanted))
        : itemsOf(subject).some((item) => compare(item, '==', wanted, 'includes')),
  ],
  startsWith: [1, 1, (subject, [start]) => expected('string', subject).startsWith(expected('string', start))],
  endsWith: [1, 1, (subject, [end]) => expected('string', subject).endsWith(expected('string', end))],
  toLowerCase: [0, 0, (subject) => expected('string', subject).toLowerCase()],
};

/** These yield only true or false, so they can look at the real values. */
const tests = ['includes', 'startsWith', 'endsWith'];
/** What these make of a real value would no longer be masked, and of a placeholder would be wrong. */
const textChanges = ['at', 'slice', 'toLowerCase'];

export function callMethod(method: string, subject: Json, args: Found[] | Callback, reveal: Reveal): Found {
  const real = (value: Found): Found => value && reveal(value);
  if (!Array.isArray(args)) {
    return methodsWithFunction[method]?.(itemsOf(subject), method === 'sortBy' ? (item) => real(args(item)) : args);
  }
  const run = plainMethods[method]?.[2];
  if (typeof subject === 'string' && textChanges.includes(method) && reveal(subject) !== subject) {
    throw new YnuoError('bad_reference', `"${method}" would break up a masked value. Do this work in a tool`);
  }
  if (!tests.includes(method)) return run?.(subject, args);
  // Masked values go first, so that an error quotes no real one.
  run?.(subject, args);
  return run?.(
    typeof subject === 'string' ? String(reveal(subject)) : reveal(subject),
    args.map((arg) => (method === 'includes' ? real(arg) : String(real(arg)))),
  );
}

export function methodProblem(method: string, args: Expression[]): string | undefined {
  const functions = args.filter(({ kind }) => kind === 'function').length;
  if (Object.hasOwn(methodsWithFunction, method)) {
    return args.length === 1 && functions === 1 ? undefined : `"${method}" takes one function, such as x => x.id`;
  }
  const [least, most] = (Object.hasOwn(plainMethods, method) && plainMethods[method]) || [];
  if (least === undefined || most === undefined) {
    const known = [...Object.keys(methodsWithFunction), ...Object.keys(plainMethods)];
    return `there is no method ${quote(method)}. The methods are ${known.join(', ')}`;
  }
  const fits = functions === 0 && args.length >= least && args.length <= most;
  return fits ? undefined : `"${method}" takes ${least === most ? least : `${least} or ${most}`} plain values`;
}
