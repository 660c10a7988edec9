// What an expression may hold while it is worked out, and how that becomes JSON again.
import { Decimal } from 'decimal.js';
import { YnuoError } from '../../core/errors.js';
import type { Primitive } from '../../core/expressions/expression.js';
import { clip, isObject, type Json, mapValues } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';

/** A `Decimal` stands only for a figure that a number can't hold. */
export type Datum = Primitive | Decimal | Date | Datum[] | Set<Datum> | Map<Datum, Datum> | Fields;
export interface Fields {
  [key: string]: Datum;
}

/** Throws `bad_reference` with the cause alone. Whoever knows the reference adds it. */
export function fail(cause: string): never {
  throw new YnuoError('bad_reference', cause);
}

export function isFields(value: Datum): value is Fields {
  return (
    isObject(value) &&
    !(value instanceof Decimal || value instanceof Date || value instanceof Set || value instanceof Map)
  );
}

export function isNumber(value: Datum): value is number | Decimal {
  return typeof value === 'number' || value instanceof Decimal;
}

export function describe(value: Datum): string {
  if (typeof value === 'string') return `the text ${JSON.stringify(clip(value, 60))}`;
  if (value === undefined) return 'a missing value';
  if (typeof value !== 'object' || value === null || value instanceof Decimal) return String(value);
  return Array.isArray(value) ? 'a list' : isFields(value) ? 'an object' : `a ${value.constructor.name}`;
}

/** Nothing else runs on a worker while an expression does. One unit is about what looking up a field costs. */
export class Budget {
  private left: number = ceilings.expressionWork;

  spend(units: number): void {
    this.left -= units;
    if (this.left < 0) fail('it takes too long. Do this work in a tool');
  }
}

/** Turns values into JSON as `JSON.stringify` would, and measures them. A part that occurs twice is visited once. */
export class JsonWriter {
  private readonly seen = new Map<object, [Json, number]>();

  /** The JSON, and about how many characters its text would have. */
  write(value: Datum, depth = 0): [json: Json, chars: number] {
    if (typeof value === 'string') return [value, value.length + 2];
    if (value instanceof Decimal || (typeof value === 'number' && !Number.isFinite(value)))
      fail(`a number cannot hold ${clip(String(value), 60)}. Round it, as with Math.round(x * 100) / 100`);
    if (typeof value !== 'object' || value === null) return [value === 0 ? 0 : (value ?? null), 4];
    if (value instanceof Date) return [value.toISOString(), 26];
    if (value instanceof Set || value instanceof Map)
      fail(`JSON cannot hold ${describe(value)}. Make it a list with [...x]`);
    if (depth > ceilings.resultNesting + ceilings.nesting) fail('its value is nested too deeply');
    const written = this.seen.get(value) ?? this.writeParts(value, depth + 1);
    this.seen.set(value, written);
    return written;
  }

  private writeParts(value: Datum[] | Fields, depth: number): [Json, number] {
    let [chars, isSame] = [2, true];
    const part = (inner: Datum): Json => {
      const [json, size] = this.write(inner, depth);
      chars += size + 1;
      isSame &&= json === inner;
      return json;
    };
    if (Array.isArray(value)) {
      const items = value.map(part);
      return [isSame ? (value as Json) : items, chars];
    }
    const entries: [string, Json][] = [];
    for (const key in value) {
      chars += key.length + 3;
      if (value[key] === undefined) isSame = false;
      else entries.push([key, part(value[key])]);
    }
    return [isSame ? (value as Json) : Object.fromEntries(entries), chars];
  }
}

const tag = '$packed';

/** JSON from which `unpack` gets the very same value, for what is stored between steps. Plain JSON stays as it is. */
export function pack(value: Datum, budget: Budget, depth = 0): Datum {
  budget.spend(4);
  if (depth > ceilings.resultNesting) fail('its value is nested too deeply');
  const inner = (part: Datum): Datum => pack(part, budget, depth + 1);
  if (value === undefined) return { [tag]: 'undefined' };
  if (isNumber(value)) return Number.isFinite(value) ? value : { [tag]: 'number', value: String(value) };
  if (value instanceof Date) return { [tag]: 'Date', value: value.toISOString() };
  if (value instanceof Set || value instanceof Map) return { [tag]: value.constructor.name, value: inner([...value]) };
  if (Array.isArray(value)) return value.map(inner);
  if (!isFields(value)) return value;
  const entries = Object.entries(value).map(([key, part]) => [key, inner(part)]);
  budget.spend(entries.length * 4);
  return Object.hasOwn(value, tag) ? { [tag]: 'object', value: entries } : Object.fromEntries(entries);
}

export function unpack(packed: Datum, budget: Budget): Datum {
  budget.spend(4);
  if (Array.isArray(packed)) return packed.map((item) => unpack(item, budget));
  if (!isFields(packed)) return packed;
  if (!Object.hasOwn(packed, tag)) return mapValues(packed, (part) => unpack(part, budget));
  const value = unpack(packed.value, budget);
  if (typeof value === 'string' && packed[tag] === 'Date') return new Date(value);
  if (typeof value === 'string') return /^-?\d/.test(value) ? new Decimal(value) : Number(value);
  if (!Array.isArray(value)) return undefined;
  if (packed[tag] === 'Set') return new Set(value);
  return packed[tag] === 'Map' ? new Map(value as [Datum, Datum][]) : Object.fromEntries(value as [string, Datum][]);
}
