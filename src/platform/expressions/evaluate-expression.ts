// The one evaluator of references, conditions and expressions.

import { type Expression, formatExpression, rootNames } from '../../core/expressions/expression.js';
import { clip } from '../../core/json.js';
import { calculate, negate } from './arithmetic.js';
import type { Dialect } from './dialects.js';
import { builtinOf, callProblem } from './functions.js';
import type { Builtin, Callback } from './methods.js';
import { type Datum, describe, fail, isFields, isNumber } from './values.js';

/** The parameters of the enclosing functions, innermost first. */
interface Names {
  parameters: string[];
  values: Datum[];
  outer?: Names;
}

interface Surroundings {
  dialect: Dialect;
  /** The value of `steps`, `inputs` and the like. */
  root(name: string): Datum;
  embedded?(text: string): Datum;
  /** The values of calls that don't depend on the item, which may be shared by all items of a step. */
  known?: Map<Expression, Datum>;
}

/** Throws `bad_reference` or `bad_condition` with the cause alone. */
export function evaluateExpression(expression: Expression, surroundings: Surroundings): Datum {
  return new Evaluator(surroundings).evaluate(expression, undefined);
}

const freeNames = new WeakMap<Expression, string[]>();

function freeNamesOf(expression: Expression): string[] {
  let names = freeNames.get(expression);
  if (!names) {
    const inner = expression.kind === 'name' ? [expression.name] : expression.parts.flatMap(freeNamesOf);
    names = [...new Set(inner)].filter(
      (name) => expression.kind !== 'function' || !expression.parameters.includes(name),
    );
    freeNames.set(expression, names);
  }
  return names;
}

const checkedCalls = new WeakMap<Expression, { builtin: Builtin; dependsOn: 'parameter' | 'item' | 'nothing' }>();

function checkCall(
  expression: Expression & { kind: 'method' | 'call' },
): NonNullable<ReturnType<typeof checkedCalls.get>> {
  let checked = checkedCalls.get(expression);
  if (!checked) {
    const problem = callProblem(expression);
    if (problem) fail(problem);
    const names = freeNamesOf(expression);
    const isAboutItem = names.includes('item') || names.includes('index');
    const dependsOn = names.some((name) => !rootNames.includes(name)) ? 'parameter' : isAboutItem ? 'item' : 'nothing';
    checked = { builtin: builtinOf(expression) as Builtin, dependsOn };
    checkedCalls.set(expression, checked);
  }
  return checked;
}

class Evaluator {
  private readonly dialect: Dialect;
  /** A filter that compares each row with the largest would otherwise look for that anew each time. */
  private readonly known = new Map<Expression, Datum>();

  constructor(private readonly surroundings: Surroundings) {
    this.dialect = surroundings.dialect;
  }

  evaluate(expression: Expression, names: Names | undefined): Datum {
    const { dialect } = this;
    dialect.budget.spend(1);
    switch (expression.kind) {
      case 'literal':
        return expression.value;
      case 'name':
        return this.lookUp(expression.name, names);
      case 'embedded':
        return this.surroundings.embedded?.(expression.text);
      case 'member': {
        const [source, key] = expression.parts;
        const holder = this.evaluate(source, names);
        if (expression.optional && !dialect.isLenient && (holder === null || holder === undefined)) return undefined;
        return dialect.field(holder, this.key(key, names), () => clip(formatExpression(source), 200));
      }
      case 'unary':
        return this.unary(expression.operator, this.evaluate(expression.parts[0], names));
      case 'binary':
        return this.binary(expression, names);
      case 'choice':
        return this.evaluate(
          expression.parts[dialect.isTruthy(this.evaluate(expression.parts[0], names)) ? 1 : 2],
          names,
        );
      case 'list':
        return this.elements(expression.parts, names).map((item) => dialect.part(item));
      case 'object':
        return Object.fromEntries(expression.parts.flatMap((part) => this.entries(part, names)));
      case 'method':
      case 'call': {
        const { builtin, dependsOn } = checkCall(expression);
        if (dependsOn === 'parameter') return this.call(expression, builtin, names);
        const known = (dependsOn === 'nothing' && this.surroundings.known) || this.known;
        if (!known.has(expression)) known.set(expression, this.call(expression, builtin, names));
        return known.get(expression);
      }
      default:
        return fail(`${clip(formatExpression(expression), 100)} is out of place`);
    }
  }

  private lookUp(name: string, names: Names | undefined): Datum {
    for (let scope = names; scope; scope = scope.outer) {
      const at = scope.parameters.indexOf(name);
      if (at >= 0) return scope.values[at];
    }
    return this.surroundings.root(name);
  }

  private key(expression: Expression, names: Names | undefined): string {
    const key = this.evaluate(expression, names);
    if (typeof key !== 'string')
      return key === undefined && !this.dialect.isLenient
        ? 'undefined'
        : typeof key === 'number'
          ? String(key)
          : this.dialect.text(key);
    return this.dialect.key(key);
  }

  private unary(operator: string, value: Datum): Datum {
    const { dialect } = this;
    if (operator === '!') return !dialect.isTruthy(value);
    if (operator === 'typeof') return isNumber(value) ? 'number' : typeof dialect.real(value);
    return operator === '-' ? negate(dialect.figure(value)) : dialect.figure(value);
  }

  private binary({ operator, parts }: Expression & { kind: 'binary' }, names: Names | undefined): Datum {
    const { dialect } = this;
    const left = this.evaluate(parts[0], names);
    if (operator === '??') return left ?? this.evaluate(parts[1], names);
    if (operator === '&&') return dialect.isTruthy(left) ? this.evaluate(parts[1], names) : left;
    if (operator === '||') return dialect.isTruthy(left) ? left : this.evaluate(parts[1], names);
    const right = this.evaluate(parts[1], names);
    switch (operator) {
      case ',':
        return right;
      case '==':
      case '===':
        return dialect.equals(left, right, operator === '==');
      case '!=':
      case '!==':
        return !dialect.equals(left, right, operator === '!=');
      case '<':
        return dialect.order(left, right, operator) < 0;
      case '<=':
        return dialect.order(left, right, operator) <= 0;
      case '>':
        return dialect.order(left, right, operator) > 0;
      case '>=':
        return dialect.order(left, right, operator) >= 0;
      case 'in':
        return isFields(right) ? Object.hasOwn(right, dialect.text(left)) : fail(`${describe(right)} is not an object`);
      case '+':
        return dialect.add(left, right);
      default:
        return calculate(dialect.figure(left), operator, dialect.figure(right), dialect.budget);
    }
  }

  private elements(parts: Expression[], names: Names | undefined): Datum[] {
    const values: Datum[] = [];
    for (const part of parts) {
      if (part.kind === 'function') continue;
      const items =
        part.kind === 'spread'
          ? this.dialect.iterate(this.evaluate(part.parts[0], names))
          : [this.evaluate(part, names)];
      this.dialect.budget.spend(items.length / 2);
      for (const item of items) values.push(item);
    }
    return values;
  }

  private entries(part: Expression, names: Names | undefined): [string, Datum][] {
    const { dialect } = this;
    dialect.budget.spend(6);
    if (part.kind === 'entry')
      return [[this.key(part.parts[0], names), dialect.part(this.evaluate(part.parts[1], names))]];
    const value = this.evaluate(part.parts[0] as Expression, names);
    const source = typeof value === 'string' ? dialect.iterate(value) : value;
    const entries = isFields(source) || Array.isArray(source) ? Object.entries(source) : [];
    dialect.budget.spend(entries.length * 16);
    return entries;
  }

  private call(
    { kind, name, parts }: Expression & { kind: 'method' | 'call' },
    builtin: Builtin,
    names: Names | undefined,
  ): Datum {
    const { dialect } = this;
    dialect.budget.spend(2);
    if (kind === 'call') return builtin.run(dialect, this.elements(parts, names), undefined as never);
    const [holder, first] = parts;
    const subject = this.evaluate(holder, names);
    if (subject === null || subject === undefined)
      return dialect.isLenient ? subject : dialect.field(subject, name, () => clip(formatExpression(holder), 200));
    const each: Callback | undefined =
      first?.kind === 'function'
        ? (...values) => this.evaluate(first.parts[0], { parameters: first.parameters, values, outer: names })
        : undefined;
    return builtin.run(dialect, [subject, ...this.elements(parts.slice(1), names)], each as Callback);
  }
}
