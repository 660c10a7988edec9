// The methods that an expression may call. Each has the meaning of its namesake in JavaScript, where there is one,
// except that none changes its subject: `sort`, `add` and the like give a changed copy.
import { ceilings } from '../../core/limits.js';
import { compareFigures, toFixed } from './arithmetic.js';
import { toDate } from './dates.js';
import type { Dialect } from './dialects.js';
import { type Datum, describe, fail, isFields, isNumber } from './values.js';

const maxItems = 2_000_000;

export type Callback = (...args: Datum[]) => Datum;

/** `run` gets the subject as the first of `args`, for a method. A function comes first of the others, if it takes one. */
export interface Builtin {
  /** The fewest and the most arguments. */
  takes: [number, number];
  /** How many parameters its function may have. */
  callback?: number;
  run(dialect: Dialect, args: Datum[], each: Callback): Datum;
}

export function textArgument(value: Datum): string {
  return typeof value === 'string' ? value : fail(`${describe(value)} is not a text`);
}

export function numberArgument(dialect: Dialect, value: Datum): number {
  return Number(dialect.figure(value));
}

const optionalNumber = (dialect: Dialect, value: Datum): number | undefined =>
  value === undefined ? undefined : numberArgument(dialect, value);

/** Charges for a list that has been built. */
function made<T extends Datum[] | string>(dialect: Dialect, value: T): T {
  dialect.budget.spend(value.length / 10);
  return value;
}

function searching(name: 'filter' | 'find' | 'findLast' | 'findIndex' | 'some' | 'every'): Builtin {
  return {
    takes: [1, 1],
    callback: 3,
    run(dialect, [subject], each) {
      const items = dialect.items(subject);
      return items[name]((item: Datum, index: number) => dialect.isTruthy(each(item, index, items)));
    },
  };
}

function map(dialect: Dialect, [subject]: Datum[], each: Callback): Datum[] {
  return dialect.items(subject).map((item, index, all) => dialect.part(each(item, index, all)));
}

function flatten(dialect: Dialect, items: Datum[]): Datum[] {
  const length = items.reduce<number>((sum, item) => sum + (Array.isArray(item) ? item.length : 1), 0);
  if (length > maxItems) fail('its list would be too long');
  // A few lists are copied whole, which is much quicker.
  const isFew = items.length < 100;
  dialect.budget.spend(items.length + length / (isFew ? 10 : 1));
  return isFew ? ([] as Datum[]).concat(...items) : items.flat();
}

const sort: Builtin = {
  takes: [0, 1],
  callback: 2,
  run(dialect, [subject], each?: Callback) {
    const key = (value: Datum): string => String(dialect.real(dialect.text(value)));
    return made(dialect, dialect.items(subject)).toSorted((a, b) => {
      if (each) return compareFigures(dialect.figure(each(a, b) ?? 0), 0);
      dialect.budget.spend(4);
      return key(a) === key(b) ? 0 : key(a) < key(b) ? -1 : 1;
    });
  },
};

const reverse: Builtin = {
  takes: [0, 0],
  run: (dialect, [subject]) => made(dialect, dialect.items(subject).toReversed()),
};

function textOrItems(dialect: Dialect, subject: Datum, name: string): string | Datum[] {
  return typeof subject === 'string' ? dialect.unmasked(subject, `"${name}"`) : dialect.items(subject);
}

/** At worst, a long text is compared anew at each place. */
function searched(dialect: Dialect, text: string, wanted: string): string {
  dialect.budget.spend(wanted.length > 200 ? (text.length * wanted.length) / 200 : 0);
  return wanted;
}

/** These yield only true or false, so they can look at the real values. */
function testing(name: 'includes' | 'startsWith' | 'endsWith'): Builtin['run'] {
  return (dialect, [subject, wanted]) => {
    const [text, part] = [textArgument(subject), dialect.text(wanted)].map((value) => String(dialect.real(value)));
    return (text as string)[name](searched(dialect, text as string, part as string));
  };
}

function indexOf(dialect: Dialect, items: Datum[], wanted: Datum): number {
  const isPlain = (typeof wanted === 'number' || typeof wanted === 'string') && dialect.isExact;
  const index = isPlain ? items.indexOf(wanted) : items.findIndex((item) => dialect.equals(item, wanted));
  dialect.budget.spend((index < 0 ? items.length : index) * (isPlain ? 0.2 + String(wanted).length / 400 : 1));
  return index;
}

function changing(takes: Builtin['takes'], change: (text: string, args: Datum[], dialect: Dialect) => Datum): Builtin {
  return {
    takes,
    run(dialect, [subject, ...args]) {
      const text = dialect.unmasked(textArgument(subject), 'This method');
      dialect.budget.spend(2 + text.length / 10);
      return change(text, args, dialect);
    },
  };
}

function withinLength(dialect: Dialect, length: number): void {
  if (length > ceilings.resultBytes) fail('its text would be too long');
  dialect.budget.spend(Math.max(0, length) / 10);
}

const padding = (name: 'padStart' | 'padEnd'): Builtin =>
  changing([1, 2], (text, [length, fill = ' '], dialect) => {
    withinLength(dialect, numberArgument(dialect, length));
    return text[name](numberArgument(dialect, length), dialect.text(fill));
  });

const replacing = (name: 'replace' | 'replaceAll'): Builtin =>
  changing([2, 2], (text, args, dialect) => {
    const [old = '', fresh = ''] = args.map((arg) => dialect.text(arg));
    const places = name === 'replace' ? 1 : text.length / Math.max(1, old.length) + 1;
    withinLength(dialect, places * fresh.length * (/\$[`'&]/.test(fresh) ? text.length : 1));
    dialect.budget.spend(places);
    return text[name](searched(dialect, text, old), fresh);
  });

function dateArgument(value: Datum): Date {
  return value instanceof Date ? value : fail(`${describe(value)} is not a Date. Make one with new Date(x)`);
}

const dateParts = ['FullYear', 'Month', 'Date', 'Hours', 'Minutes'] as const;
export const dateSetters = dateParts.flatMap((part) => [`set${part}`, `setUTC${part}`]);

/** The time zone is UTC. */
const dateMethods = [...dateParts, 'Day' as const].flatMap((part): [string, Builtin][] => {
  const get: Builtin = { takes: [0, 0], run: (_, [date]) => dateArgument(date)[`getUTC${part}`]() };
  const both = (verb: string, builtin: Builtin): [string, Builtin][] => [
    [`${verb}${part}`, builtin],
    [`${verb}UTC${part}`, builtin],
  ];
  if (part === 'Day') return both('get', get);
  const run: Builtin['run'] = (dialect, [date, ...args]) => {
    const numbers = args.map((arg) => numberArgument(dialect, arg)) as [number];
    return toDate(new Date(dateArgument(date))[`setUTC${part}`](...numbers));
  };
  return [...both('get', get), ...both('set', { takes: [1, 4], run })];
});

/** Objects are stored between steps, and so can't be told apart. */
export function keyArgument(dialect: Dialect, value: Datum): Datum {
  if (typeof value === 'string') return dialect.key(value);
  return typeof value === 'object' && value !== null ? fail(`${describe(value)} cannot be a key. Use its ID`) : value;
}

function collection<Kind extends Set<Datum> | Map<Datum, Datum>>(value: Datum, ...kinds: (new () => Kind)[]): Kind {
  const isOfKind = kinds.some((kind) => value instanceof kind);
  return isOfKind ? (value as Kind) : fail(`${describe(value)} is not a ${kinds.map(({ name }) => name).join(' or ')}`);
}

const viewing = (name: 'keys' | 'values' | 'entries'): Builtin => ({
  takes: [0, 0],
  run(dialect, [subject]) {
    const isListed = isFields(subject) && dialect.isLenient;
    const source = subject instanceof Set || subject instanceof Map ? subject : dialect.items(subject);
    const view = isListed ? Object[name](subject) : [...source[name]()];
    dialect.budget.spend(view.length * 3);
    return view;
  },
});

export const methods = new Map<string, Builtin>([
  ...(['filter', 'find', 'findLast', 'findIndex', 'some', 'every'] as const).map(
    (name) => [name, searching(name)] as const,
  ),
  ...Object.entries<Builtin>({
    map: { takes: [1, 1], callback: 3, run: map },
    flatMap: { takes: [1, 1], callback: 3, run: (dialect, args, each) => flatten(dialect, map(dialect, args, each)) },
    reduce: {
      takes: [1, 2],
      callback: 3,
      run(dialect, [subject, ...initial], each) {
        const items = dialect.items(subject);
        if (initial.length + items.length === 0) fail('"reduce" has an empty list and no first value');
        const step = (soFar: Datum, item: Datum, index: number): Datum => dialect.part(each(soFar, item, index));
        return initial.length > 0 ? items.reduce(step, initial[0]) : items.reduce(step);
      },
    },
    sort,
    toSorted: sort,
    sortBy: {
      takes: [1, 1],
      callback: 1,
      run(dialect, [subject], each) {
        const keyed = dialect
          .items(subject)
          .map((item) => ({ item, key: each(item) ?? fail('a field is missing, or nothing matched') }));
        return keyed.sort((a, b) => dialect.order(a.key, b.key, '<') || 0).map(({ item }) => item);
      },
    },
    reverse,
    toReversed: reverse,
    flat: { takes: [0, 0], run: (dialect, [subject]) => flatten(dialect, dialect.items(subject)) },
    concat: {
      takes: [1, Number.POSITIVE_INFINITY],
      run(dialect, [subject, ...more]) {
        const parts = more.map((part) => dialect.part(part));
        if (typeof subject === 'string') return dialect.concat([subject, ...parts.map((part) => dialect.text(part))]);
        return flatten(dialect, [dialect.items(subject), ...parts]);
      },
    },
    join: {
      takes: [0, 1],
      run: (dialect, [subject, between = ',']) =>
        dialect.concat(
          dialect.items(subject).map((item) => dialect.text(dialect.isLenient ? item : (item ?? ''))),
          textArgument(between),
        ),
    },
    at: {
      takes: [1, 1],
      run: (dialect, [subject, index]) => textOrItems(dialect, subject, 'at').at(numberArgument(dialect, index)),
    },
    slice: {
      takes: [0, 2],
      run: (dialect, [subject, from, to]) =>
        made(
          dialect,
          textOrItems(dialect, subject, 'slice').slice(optionalNumber(dialect, from), optionalNumber(dialect, to)),
        ),
    },
    includes: {
      takes: [1, 1],
      run: (dialect, args, each) =>
        typeof args[0] === 'string'
          ? testing('includes')(dialect, args, each)
          : indexOf(dialect, dialect.items(args[0]), args[1]) >= 0,
    },
    indexOf: {
      takes: [1, 1],
      run(dialect, [subject, wanted]) {
        const whole = textOrItems(dialect, subject, 'indexOf');
        return typeof whole === 'string'
          ? whole.indexOf(searched(dialect, whole, dialect.text(wanted)))
          : indexOf(dialect, whole, wanted);
      },
    },
    keys: viewing('keys'),
    values: viewing('values'),
    entries: viewing('entries'),
    startsWith: { takes: [1, 1], run: testing('startsWith') },
    endsWith: { takes: [1, 1], run: testing('endsWith') },
    toLowerCase: changing([0, 0], (text) => text.toLowerCase()),
    toUpperCase: changing([0, 0], (text) => text.toUpperCase()),
    trim: changing([0, 0], (text) => text.trim()),
    charAt: changing([1, 1], (text, [index], dialect) => text.charAt(numberArgument(dialect, index))),
    substring: changing([1, 2], (text, [from, to], dialect) =>
      text.substring(numberArgument(dialect, from), optionalNumber(dialect, to)),
    ),
    split: changing([1, 1], (text, [between], dialect) => {
      dialect.budget.spend(between === '' ? text.length : text.length / 4);
      return text.split(searched(dialect, text, dialect.text(between)));
    }),
    replace: replacing('replace'),
    replaceAll: replacing('replaceAll'),
    padStart: padding('padStart'),
    padEnd: padding('padEnd'),
    localeCompare: {
      takes: [1, 1],
      run(dialect, [subject, other]) {
        const [a = '', b = ''] = [textArgument(subject), dialect.text(other)].map((text) => String(dialect.real(text)));
        dialect.budget.spend(10 + (a.length + b.length) / 2);
        return a.localeCompare(b, 'en');
      },
    },
    toFixed: {
      takes: [0, 1],
      run(dialect, [subject, places = 0]) {
        if (!isNumber(subject) && !dialect.isLenient)
          fail(`${describe(subject)} is not a number. Make one with Number(x)`);
        dialect.budget.spend(60);
        return toFixed(dialect.figure(subject), numberArgument(dialect, places));
      },
    },
    getTime: { takes: [0, 0], run: (_, [date]) => dateArgument(date).getTime() },
    toISOString: { takes: [0, 0], run: (dialect, [date]) => dialect.json(dateArgument(date)) },
    has: {
      takes: [1, 1],
      run: (dialect, [subject, key]) =>
        collection<Set<Datum> | Map<Datum, Datum>>(subject, Set, Map).has(keyArgument(dialect, key)),
    },
    get: {
      takes: [1, 1],
      run: (dialect, [subject, key]) => collection<Map<Datum, Datum>>(subject, Map).get(keyArgument(dialect, key)),
    },
    add: {
      takes: [1, 1],
      run(dialect, [subject, key]) {
        const before = collection<Set<Datum>>(subject, Set);
        if (before.has(keyArgument(dialect, key))) return before;
        dialect.budget.spend(before.size);
        return new Set(before).add(key);
      },
    },
    set: {
      takes: [2, 2],
      run(dialect, [subject, key, value]) {
        const before = collection<Map<Datum, Datum>>(subject, Map);
        dialect.budget.spend(before.size * 2);
        return new Map(before).set(keyArgument(dialect, key), value);
      },
    },
  }),
  ['toString', { takes: [0, 0], run: (dialect, [subject]) => dialect.text(subject) }],
  ...dateMethods,
]);
