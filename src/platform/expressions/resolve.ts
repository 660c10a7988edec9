// Gives references and conditions their values. Only activities do that, so the workflow need not load the evaluator.
import { hasCode, YnuoError } from '../../core/errors.js';
import type { Expression } from '../../core/expressions/expression.js';
import { fieldOf, formatPath, type Reveal } from '../../core/field-paths.js';
import { asSentence, clip, isObject, type Json, type JsonObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import {
  conditionForms,
  type Reference,
  readCondition,
  soleReference,
  splitReferences,
} from '../../core/plans/references.js';
import { listNames, quote } from '../../core/suggest.js';
import { JavaScriptDialect, PlanDialect } from './dialects.js';
import { evaluateExpression } from './evaluate-expression.js';
import { Budget, type Datum, fail, JsonWriter } from './values.js';

/** What references resolve against. */
export interface Bindings {
  steps: Map<string, Json>;
  inputs: JsonObject;
  item?: Json;
  /** The item's place in its list. */
  index?: number;
  task: { startedAt: string };
  /** Without it, no value is taken to be masked. */
  reveal?: Reveal;
}

/** Alone in a text, a reference keeps its type. What it resolves to is never expanded again. */
export function resolveReferences(value: Json, bindings: Bindings): Json {
  return new Resolver(bindings).resolve(value);
}

/** The condition is parsed before anything is resolved, so no value can change what it means. */
export function evaluateCondition(when: string | boolean, bindings: Bindings): boolean {
  return new Resolver(bindings).holds(when);
}

/** With the item of the group that the step is in, if it is in one. */
export function inRound({ group }: { group?: string }, bindings: Bindings): Bindings {
  const round = group === undefined ? undefined : bindings.steps.get(group);
  return isObject(round) ? { ...bindings, item: round.item as Json, index: round.index as number } : bindings;
}

/** For callers that have a way on when a reference leads nowhere. */
export function tryResolve(value: Json, bindings: Bindings): { value: Json } | { problem: string } {
  try {
    return { value: resolveReferences(value, bindings) };
  } catch (error) {
    if (hasCode(error, 'bad_reference')) return { problem: error.message };
    throw error;
  }
}

/** All that one resolver works out shares one budget of time, and one limit of size. */
export class Resolver {
  private readonly budget = new Budget();
  private readonly writer = new JsonWriter();
  private readonly known = new Map<Expression, Datum>();
  private readonly conditions = new Map<string, Expression | undefined>();
  private readonly dialects: { plan: PlanDialect; javaScript: JavaScriptDialect };
  private readonly steps: JsonObject;
  private readonly bindings: Bindings;
  private chars = 0;

  constructor(bindings: Bindings) {
    const { budget } = this;
    this.bindings = { ...bindings };
    this.steps = Object.fromEntries(bindings.steps);
    this.dialects = {
      plan: new PlanDialect(budget, bindings.reveal),
      javaScript: new JavaScriptDialect(budget, bindings.reveal),
    };
  }

  forItem(item: Json, index: number): this {
    Object.assign(this.bindings, { item, index });
    return this;
  }

  resolve(value: Json): Json {
    const sole = soleReference(value);
    // A result that is passed on whole was measured when it was made.
    if (sole && sole.root !== 'expr') return (this.present(sole) as Json) ?? null;
    return this.resolvePart(value);
  }

  /** For what becomes part of a larger value, and so counts toward its size. */
  resolvePart(value: Json): Json {
    return this.resolveWithin(value) ?? null;
  }

  holds(when: string | boolean): boolean {
    if (typeof when === 'boolean') return when;
    if (!this.conditions.has(when)) this.conditions.set(when, readCondition(when));
    const condition = this.conditions.get(when);
    if (!condition) throw new YnuoError('bad_condition', `${quote(when)} is not a condition. ${conditionForms}`);
    let nested: unknown;
    const embedded = (text: string): Datum => {
      try {
        const reference = soleReference(text);
        return reference ? this.lookUp(reference) : this.resolve(text);
      } catch (error) {
        nested = error;
        throw error;
      }
    };
    const { plan, javaScript } = this.dialects;
    try {
      const verdict = evaluateExpression(condition, { dialect: plan, root: () => undefined, embedded });
      return (soleReference(when)?.isJavaScript ? javaScript : plan).isTruthy(verdict);
    } catch (error) {
      throw error === nested ? error : explained(error, when);
    }
  }

  /** Undefined where JavaScript gives that, which leaves a field out. */
  private resolveWithin(value: Json): Json | undefined {
    if (Array.isArray(value)) return value.map((item) => this.resolveWithin(item) ?? null);
    if (isObject(value)) {
      const entries = Object.entries(value).map(([key, inner]) => [key, this.resolveWithin(inner as Json)]);
      return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
    }
    if (typeof value !== 'string') return value;
    const sole = soleReference(value);
    if (!sole)
      return splitReferences(value)
        .map((piece) => (typeof piece === 'string' ? piece : this.inText(piece)))
        .join('');
    const found = this.present(sole);
    return found === undefined ? undefined : this.within(sole, () => this.measured(found));
  }

  private inText(reference: Reference): string {
    const found = this.present(reference);
    return this.within(reference, () => {
      if (!reference.isJavaScript) {
        const json = this.measured(found);
        return typeof json === 'string' ? json : JSON.stringify(json);
      }
      if (found === undefined && reference.root !== 'expr') fail(this.whyMissing(reference));
      return this.measured(this.dialects.javaScript.text(found)) as string;
    });
  }

  /** A few references can stand for more than any worker could write out. */
  private measured(value: Datum): Json {
    const [json, chars] = this.writer.write(value);
    this.chars += chars;
    if (this.chars <= ceilings.computedChars) return json;
    const [, read] = this.writer.write([this.steps, this.bindings.inputs]);
    if (this.chars <= ceilings.computedChars + 2 * read) return json;
    return fail(
      `its value would have over ${this.chars} characters, far more than it is made from. Pick only the fields that are needed`,
    );
  }

  private lookUp(reference: Reference): Datum {
    const { expression, isJavaScript } = reference;
    const dialect = isJavaScript ? this.dialects.javaScript : this.dialects.plan;
    const root = (name: string): Datum => (name === 'steps' ? this.steps : this.bindings[name as 'inputs' | 'item']);
    return this.within(reference, () =>
      typeof expression === 'string'
        ? fail(expression)
        : evaluateExpression(expression, { dialect, root, known: this.known }),
    );
  }

  private present(reference: Reference): Datum {
    const found = this.lookUp(reference);
    if (found !== undefined || reference.isJavaScript) return found;
    return this.within(reference, () => fail(this.whyMissing(reference)));
  }

  private within<T>({ text }: Reference, work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw explained(error, text);
    }
  }

  /** Why a reference has no value. */
  whyMissing({ root, path }: Reference): string {
    let value = root === 'expr' ? undefined : root === 'steps' ? this.steps : this.bindings[root];
    if (value === undefined)
      return root === 'expr'
        ? 'a field is missing, or nothing matched'
        : 'there is an item only in a step with "forEach"';
    for (const [depth, key] of path.entries()) {
      const field = fieldOf(value, key, this.bindings.reveal);
      if (field === undefined && root === 'steps' && depth === 0) return `the step ${quote(key)} has no result here`;
      if (field === undefined)
        return `${formatPath([root, ...path.slice(0, depth)])} has no ${quote(key)}. ${describeFields(value)}`;
      value = field;
    }
    return 'a field is missing';
  }
}

export function unresolved(text: string, cause: string): YnuoError {
  return new YnuoError('bad_reference', `${clip(text, 500)} cannot be resolved: ${asSentence(cause)}`);
}

function explained(error: unknown, text: string): unknown {
  if (hasCode(error, 'bad_condition'))
    return new YnuoError('bad_condition', `The condition ${quote(text)} ${error.message}`);
  // The stack or a text may overflow on data that is nested or repeated beyond all use.
  return hasCode(error, 'bad_reference') || error instanceof RangeError ? unresolved(text, error.message) : error;
}

function describeFields(value: Json): string {
  if (Array.isArray(value)) return `It is a list of length ${value.length}`;
  if (!isObject(value)) return `It is a ${typeof value}, not an object`;
  const names = Object.keys(value);
  return names.length === 0 ? 'It is empty' : `Its fields are: ${listNames(names)}`;
}
