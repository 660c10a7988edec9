// Reads a tool's `sources`, and finds whether values came from them.
import type { FieldPath } from '../../core/field-paths.js';
import { canonicalJson, isObject, type Json } from '../../core/json.js';
import type { Sources } from './rules.js';

/** The sources that are no tool's results. */
export const requestSources = ['inputs', 'context'];

/** One argument, with its sources. A path starts with a tool's name, or one of `requestSources`. */
export interface Demand {
  argument: string;
  written: readonly string[];
  paths: FieldPath[];
}

/** A tool's name may have dots too, so the longest of `names` that fits is taken. */
export function demandsOf(sources: Sources, names: Iterable<string>): Demand[] {
  const dotted = [...names].filter((name) => name.includes('.')).sort((a, b) => b.length - a.length);
  const pathOf = (text: string): FieldPath => {
    const name = dotted.find((one) => `${text}.`.startsWith(`${one}.`));
    return name ? [name, ...text.slice(name.length).split('.').slice(1)] : text.split('.');
  };
  return Object.entries(sources).flatMap(([argument, written]) =>
    written === 'any' ? [] : { argument, written, paths: written.map(pathOf) },
  );
}

/** Where the path meets a list or a text, it gives that, which is then no way round the check. */
export function argumentAt(args: Json | undefined, argument: string): Json | undefined {
  if (isObject(args) && Object.hasOwn(args, argument)) return args[argument];
  let value = args;
  for (const key of argument.split('.')) {
    if (!isObject(value)) return value ?? undefined;
    value = Object.hasOwn(value, key) ? value[key] : undefined;
  }
  return value;
}

/** Whether `sources` names each argument, or each field of one that is an object. */
export function namesAll(sources: Sources, args: Json, prefix = ''): boolean {
  return (
    isObject(args) &&
    Object.entries(args).every(
      ([name, value]) => Object.hasOwn(sources, prefix + name) || namesAll(sources, value, `${prefix}${name}.`),
    )
  );
}

/** An argument with its value, or with each way to spell that. */
export type Sought = [Demand, ...Json[]];

interface Wanted {
  bit: bigint;
  path: FieldPath;
  json: string;
}

/**
 * Whether all the values can be found together. `given` has a list of results under each source's name. Of any list, at
 * any depth, only one item counts, so that the account of one order can't go with the amount of another.
 */
export function areFound(given: Record<string, Json[]>, values: Sought[]): boolean {
  const wanted = values.flatMap(([{ paths }, ...spellings], index) =>
    paths.flatMap((path) => spellings.map((value) => ({ bit: 1n << BigInt(index), path, json: canonicalJson(value) }))),
  );
  return setsFoundIn(given, wanted).has((1n << BigInt(values.length)) - 1n);
}

/** Each set of arguments, as bits, that the value can give at once. */
function setsFoundIn(value: Json, wanted: Wanted[]): Set<bigint> {
  const ends = wanted.filter(({ path }) => path.length === 0);
  const json = ends.length > 0 && canonicalJson(value);
  let sets = new Set([ends.reduce((bits, one) => (one.json === json ? bits | one.bit : bits), 0n)]);
  const combine = (others: Iterable<bigint>): void => {
    sets = new Set([0n, ...others].flatMap((other) => [...sets].map((own) => own | other)));
  };
  if (Array.isArray(value)) combine(new Set(value.flatMap((item) => [...setsFoundIn(item, wanted)])));
  else if (isObject(value))
    for (const key of new Set(wanted.flatMap(({ path }) => path.slice(0, 1)))) {
      const inner = wanted.filter(({ path }) => path[0] === key).map((one) => ({ ...one, path: one.path.slice(1) }));
      if (Object.hasOwn(value, key)) combine(setsFoundIn(value[key] as Json, inner));
    }
  return sets;
}
