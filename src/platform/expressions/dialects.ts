// The two readings of an expression. They share the grammar, the evaluator and the methods, and differ in what is here.
import { YnuoError } from '../../core/errors.js';
import { fieldOf, isIndex, type Reveal } from '../../core/field-paths.js';
import { canonicalJson, clip, type Json } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { compareNumerals, isNumeral } from '../../core/numerals.js';
import { calculate, compareFigures, type Figure, readFigure } from './arithmetic.js';
import { compareTimes } from './dates.js';
import { type Budget, type Datum, describe, fail, isFields, isNumber, JsonWriter } from './values.js';

const maxKeyChars = 10_000;

export abstract class Dialect {
  constructor(
    readonly budget: Budget,
    private readonly reveal: Reveal | undefined,
  ) {}

  abstract isTruthy(value: Datum): boolean;
  /** `describeHolder` is for the error. */
  abstract field(holder: Datum, key: string, describeHolder: () => string): Datum;
  abstract equals(left: Datum, right: Datum, isLoose?: boolean): boolean;
  /** Negative, zero or positive, or NaN where neither comes first. */
  abstract order(left: Datum, right: Datum, operator: string): number;
  abstract add(left: Datum, right: Datum): Datum;
  abstract figure(value: Datum): Figure;
  abstract text(value: Datum): string;
  /** What the methods of a list work on. */
  abstract items(value: Datum): Datum[];
  /** A value that is to become part of a list or an object. */
  abstract part(value: Datum): Datum;
  /** Whether a method of null gives null, an object stands for its values, and a numeral for its number. */
  abstract readonly isLenient: boolean;

  /** Whether two texts or numbers are equal only where they are the same, so that the runtime can search a list. */
  get isExact(): boolean {
    return !this.isLenient && !this.reveal;
  }

  /** Rules decide by the real value behind a masked one. What they yield or report stays masked. */
  real(value: Datum): Datum {
    if (typeof value !== 'string') return value;
    this.budget.spend(value.length / 40 + (this.reveal ? 4 : 0));
    return this.reveal ? this.reveal(value) : value;
  }

  /** What is made of a real value would no longer be masked, and of a placeholder would be wrong. */
  unmasked(text: string, action: string): string {
    return this.real(text) === text ? text : fail(`${action} would break up a masked value. Do this work in a tool`);
  }

  json(value: Datum): Json {
    const [json, chars] = new JsonWriter().write(value);
    this.budget.spend(10 + chars);
    return json;
  }

  concat(texts: string[], between = ''): string {
    const length = texts.reduce((sum, text) => sum + text.length + between.length, 0);
    if (length > ceilings.resultBytes) fail('its text would be too long');
    // Two texts are joined without a copy, so adding line by line stays cheap.
    if (texts.length === 2) return texts[0] + between + texts[1];
    this.budget.spend(texts.length + length / 40);
    return texts.join(between);
  }

  /** The runtime can't tell very long keys apart quickly. */
  key(text: string): string {
    this.budget.spend(text.length / 40);
    return text.length > maxKeyChars ? fail(`a key has over ${maxKeyChars} characters`) : text;
  }

  /** What `...` and `for…of` go through. */
  iterate(value: Datum): Datum[] {
    if (Array.isArray(value)) return value;
    if (typeof value !== 'string' && !(value instanceof Set || value instanceof Map)) return this.items(value);
    this.budget.spend(typeof value === 'string' ? value.length : value.size * 2);
    return typeof value === 'string' ? [...this.unmasked(value, '"..."')] : [...value];
  }

  protected ownField(holder: Datum, key: string): Datum {
    if (holder instanceof Set || holder instanceof Map) return key === 'size' ? holder.size : undefined;
    if (typeof holder === 'object' && holder !== null && !Array.isArray(holder)) {
      if (!isFields(holder)) return undefined;
      if (Object.hasOwn(holder, key)) return holder[key];
      if (!this.reveal) return undefined;
      this.budget.spend(Object.keys(holder).length * 8);
    }
    if (typeof holder === 'string') this.real(holder);
    return fieldOf(holder as Json, key, this.reveal);
  }

  /** Amounts and times often come as text, and are ordered by what they stand for. */
  protected orderTexts(a: string, b: string): number {
    this.budget.spend(20);
    if (isNumeral(a) && isNumeral(b)) return compareNumerals(a, b);
    return compareTimes(a, b) ?? (a === b ? 0 : a < b ? -1 : 1);
  }

  protected areAlike(left: Datum, right: Datum): boolean {
    const [a, b] = [left, right].map((value) => this.json(value)).map((json) => this.reveal?.(json) ?? json);
    return canonicalJson(a) === canonicalJson(b);
  }
}

/** That of references, conditions and `{{expr: …}}`, which people write. It is kind to data as APIs send it. */
export class PlanDialect extends Dialect {
  readonly isLenient = true;

  isTruthy(value: Datum): boolean {
    return Array.isArray(value) ? value.length > 0 : Boolean(value);
  }

  field(holder: Datum, key: string): Datum {
    return this.ownField(holder, key);
  }

  equals(left: Datum, right: Datum): boolean {
    const [a, b] = [this.real(left) ?? null, this.real(right) ?? null];
    const byValue = this.compareAsFigures(a, b);
    if (byValue !== undefined) return byValue === 0;
    if (a instanceof Date || b instanceof Date) return this.order(a, b, '==') === 0;
    return typeof a === 'object' && typeof b === 'object' && a && b
      ? !isNumber(a) && !isNumber(b) && this.areAlike(a, b)
      : a === b;
  }

  order(left: Datum, right: Datum, operator: string): number {
    const [a, b] = [left, right].map((value) =>
      value instanceof Date ? value.toISOString() : (this.real(value) ?? null),
    );
    if (a === null || b === null) return Number.NaN;
    const order = typeof a === 'string' && typeof b === 'string' ? this.orderTexts(a, b) : this.compareAsFigures(a, b);
    if (order !== undefined) return order;
    const [one, other] = [left, right].map((value) =>
      isNumber(value) ? value : clip(JSON.stringify(this.json(value)), 60),
    );
    throw new YnuoError(
      'bad_condition',
      `compares ${one} with ${other}. "${operator}" needs two numbers or two texts.`,
    );
  }

  add(left: Datum, right: Datum): Datum {
    const sides = [left, right].map((value) => this.real(this.part(value)));
    const isFigure = (value: Datum): boolean => isNumber(value) || isNumeral(value);
    if (!sides.some((value) => typeof value === 'string' && !isFigure(value))) {
      if (sides.every(isNumeral))
        fail('"+" has two numerals in quotes. Add them with Number(a) + Number(b), or join them with concat');
      return calculate(this.figure(left), '+', this.figure(right), this.budget);
    }
    return this.concat([this.text(left), this.text(right)]);
  }

  figure(value: Datum): Figure {
    if (value instanceof Date) return value.getTime();
    if (isNumber(value)) return value;
    this.budget.spend(8);
    return typeof value === 'string' && isNumeral(this.unmasked(value, 'A sum'))
      ? readFigure(value)
      : fail(`${describe(value)} is not a number`);
  }

  text(value: Datum): string {
    const json = typeof value === 'string' ? value : this.json(value);
    return typeof json === 'string' ? json : JSON.stringify(json);
  }

  items(value: Datum): Datum[] {
    if (Array.isArray(value)) return value;
    const items = isFields(value) ? Object.values(value) : fail(`${describe(value)} is neither a list nor an object`);
    this.budget.spend(items.length * 4);
    return items;
  }

  part(value: Datum): Datum {
    return value === undefined ? fail('a field is missing, or nothing matched') : value;
  }

  /** Beside a number, a numeral counts as one. */
  private compareAsFigures(a: Datum, b: Datum): number | undefined {
    if (isNumber(a) && isNumber(b)) return compareFigures(a, b);
    if (!(isNumber(a) && isNumeral(b)) && !(isNumber(b) && isNumeral(a))) return undefined;
    this.budget.spend(10);
    const isEndless = [a, b].some((value) => typeof value === 'number' && !Number.isFinite(value));
    return isEndless ? Number(a) - Number(b) : compareNumerals(String(a), String(b));
  }
}

/**
 * That of `{{js: …}}`, to which a planner's code is compiled. It gives what JavaScript gives, and fails where that
 * would be an error, NaN, or a text with "undefined" or "[object Object]".
 */
export class JavaScriptDialect extends Dialect {
  readonly isLenient = false;

  isTruthy(value: Datum): boolean {
    return Boolean(value);
  }

  field(holder: Datum, key: string, describeHolder: () => string): Datum {
    if (holder === null || holder === undefined)
      fail(
        `${describeHolder()} is ${holder === null ? 'null' : 'missing'}, so it has no ${JSON.stringify(clip(key, 60))}`,
      );
    if (!isFields(holder) && isIndex(key) && String(Number(key)) !== key) return undefined;
    return typeof holder === 'string' && isIndex(key)
      ? this.unmasked(holder, 'An index')[Number(key)]
      : this.ownField(holder, key);
  }

  equals(left: Datum, right: Datum, isLoose = false): boolean {
    const [a, b] = [this.real(left), this.real(right)];
    if (a === b) return true;
    if (a === null || a === undefined || b === null || b === undefined) return isLoose && (a ?? null) === (b ?? null);
    if (isNumber(a) && isNumber(b)) return compareFigures(a, b) === 0;
    const objects = [a, b].filter((value) => typeof value === 'object' && !isNumber(value)).length;
    // Values are stored between steps, so nothing says whether two that are alike were once the same object.
    if (objects === 2)
      return this.areAlike(a, b) && fail('it compares two objects. Compare their IDs, or getTime() of dates');
    if (!isLoose || typeof a === typeof b) return false;
    if (objects === 0) return this.order(a, b) === 0;
    return !isFields(a) && !isFields(b) && this.equals(this.primitive(a), this.primitive(b), true);
  }

  order(left: Datum, right: Datum): number {
    if (isFields(left) || isFields(right)) fail('it orders an object. Compare one of its fields');
    const [a, b] = [left, right].map((value) =>
      value instanceof Date ? value.getTime() : this.real(this.primitive(value)),
    );
    if (typeof a === 'string' && typeof b === 'string') return this.orderTexts(a, b);
    return compareFigures(this.looseFigure(a), this.looseFigure(b));
  }

  add(left: Datum, right: Datum): Datum {
    const [a, b] = [this.primitive(left), this.primitive(right)];
    const isText = (value: Datum): boolean =>
      typeof value === 'string' && (value.length > 100 || typeof this.real(value) === 'string');
    if (isText(a) || isText(b)) return this.concat([this.text(a), this.text(b)]);
    return calculate(this.figure(a), '+', this.figure(b), this.budget);
  }

  figure(value: Datum): Figure {
    if (isNumber(value)) return value;
    if (value instanceof Date) return value.getTime();
    const primitive = isFields(value) ? undefined : this.primitive(value);
    const figure = this.looseFigure(typeof primitive === 'string' ? this.unmasked(primitive, 'A sum') : primitive);
    return Number.isNaN(figure) ? fail(`${describe(value)} is not a number`) : figure;
  }

  text(value: Datum, depth = 0): string {
    if (typeof value === 'string') return value;
    if (value === undefined) fail('a field is missing, or nothing matched, so the text would say "undefined"');
    if (Array.isArray(value) && depth < ceilings.nesting)
      return this.concat(
        value.map((item) => this.text(item ?? '', depth + 1)),
        ',',
      );
    if (typeof value !== 'object' || value === null || isNumber(value)) return String(this.json(value));
    return fail(`${describe(value)} cannot stand in a text. Use its fields, JSON.stringify or toISOString`);
  }

  items(value: Datum): Datum[] {
    return Array.isArray(value) ? value : fail(`${describe(value)} is not a list`);
  }

  part(value: Datum): Datum {
    return value;
  }

  private primitive(value: Datum): Datum {
    return typeof value === 'object' && value !== null && !isNumber(value) ? this.text(value) : value;
  }

  private looseFigure(value: Datum): Figure {
    if (isNumber(value)) return value;
    this.budget.spend(4);
    return typeof value === 'string' ? readFigure(value.trim()) : Number(value);
  }
}
