// Builds the expressions that the code's values stand for, in their simplest form, and turns them into a plan's JSON.
import { hasCode } from '../../../core/errors.js';
import {
  binary,
  call,
  type Expression,
  entry,
  list,
  literal,
  member,
  method,
  type Primitive,
  pathOf,
  rootNames,
  stepOf,
  unary,
} from '../../../core/expressions/expression.js';
import { formatPath } from '../../../core/field-paths.js';
import { isObject, type Json } from '../../../core/json.js';
import { referenceTo, soleReference, splitReferences } from '../../../core/plans/references.js';
import { JavaScriptDialect } from '../../../platform/expressions/dialects.js';
import { evaluateExpression } from '../../../platform/expressions/evaluate-expression.js';
import { Budget } from '../../../platform/expressions/values.js';
import { CodeFault } from './syntax.js';

export const absent = literal(undefined);
/** The counter of a loop that has ended, if it was declared outside it. Its value is not kept. */
export const lostCounter = call('$range', absent, absent, absent, absent);

export function object(entries: Iterable<[string, Expression]>): Expression {
  return { kind: 'object', parts: [...new Map(entries)].map(([key, value]) => entry(literal(key), value)) };
}

/** The fields of an object that is written out. */
export function entriesOf(value: Expression | undefined): [string, Expression][] | undefined {
  if (value?.kind !== 'object') return undefined;
  const entries: [string, Expression][] = [];
  for (const { kind, parts } of value.parts) {
    if (kind !== 'entry' || parts[0].kind !== 'literal') return undefined;
    entries.push([String(parts[0].value), parts[1]]);
  }
  return entries;
}

/** The items of a list that is written out. */
export function itemsOf(value: Expression): Expression[] | undefined {
  return value.kind === 'list' && value.parts.every(({ kind }) => kind !== 'spread') ? value.parts : undefined;
}

/** A text made of these pieces, as by a template string. */
export function text(pieces: Expression[]): Expression {
  const merged: Expression[] = [];
  const isWords = (piece?: Expression): piece is Expression & { kind: 'literal' } =>
    piece?.kind === 'literal' && isJson(piece.value);
  for (const piece of pieces.flatMap((each) => piecesOf(each) ?? [each])) {
    const last = merged.at(-1);
    if (!isWords(piece)) merged.push(piece);
    else if (isWords(last)) merged[merged.length - 1] = literal(`${last.value}${piece.value}`);
    else if (piece.value !== '') merged.push(literal(String(piece.value)));
  }
  return merged.every(isWords) ? (merged[0] ?? literal('')) : method(literal(''), 'concat', ...merged);
}

/** The pieces of a text. Undefined where the value may be something else. */
export function piecesOf(value: Expression): Expression[] | undefined {
  if (value.kind === 'literal') return typeof value.value === 'string' ? [value] : undefined;
  if (value.kind !== 'method' || value.name !== 'concat') return undefined;
  const [subject, ...pieces] = value.parts;
  return subject.kind === 'literal' && subject.value === '' && pieces.every(({ kind }) => kind !== 'spread')
    ? pieces
    : undefined;
}

/** Conditions are told apart by identity, so each has one negation. */
function once(make: (value: Expression) => Expression): (value: Expression) => Expression {
  const made = new WeakMap<Expression, Expression>();
  return (value) => made.get(value) ?? (made.set(value, make(value)).get(value) as Expression);
}

export const not = once((test) => (test.kind === 'literal' ? literal(!test.value) : unary('!', test)));
export const isNullish = once((value) => {
  if (value.kind === 'literal') return literal(value.value === null || value.value === undefined);
  return value.kind === 'list' || value.kind === 'object' ? literal(false) : binary(value, '==', literal(null));
});

export function all(tests: Expression[], operator = '&&'): Expression | undefined {
  if (tests.length <= 8)
    return tests.length > 0 ? tests.reduce((left, right) => binary(left, operator, right)) : undefined;
  const halves = [tests.slice(0, tests.length >> 1), tests.slice(tests.length >> 1)];
  return all(
    halves.flatMap((half) => all(half, operator) ?? []),
    operator,
  );
}

export function choice(test: Expression | undefined, yes: Expression, no: Expression): Expression {
  if (!test || yes === no) return yes;
  if (test.kind === 'literal') return test.value ? yes : no;
  return yes.kind === 'literal' && no.kind === 'literal' && yes.value === no.value
    ? yes
    : { kind: 'choice', parts: [test, yes, no] };
}

/** A part of a list or object that is written out is that part itself, so that it waits for no other. */
export function fieldOf(holder: Expression, key: Expression): Expression {
  if (key.kind !== 'literal') return member(holder, key);
  const name = String(key.value);
  const items = itemsOf(holder);
  if (items) return name === 'length' ? literal(items.length) : (new Map(Object.entries(items)).get(name) ?? absent);
  const entries = entriesOf(holder);
  if (entries) return new Map(entries).get(name) ?? absent;
  if (holder.kind !== 'call' || holder.name !== '$with') return member(holder, key);
  const [before = absent, changed, value = absent] = holder.parts;
  if (changed?.kind !== 'literal' || name === 'length') return member(holder, key);
  return String(changed.value) === name ? value : fieldOf(before, key);
}

export function withField(holder: Expression, key: Expression, value: Expression): Expression {
  const entries = key.kind === 'literal' && entriesOf(holder);
  return entries ? object([...entries, [String(key.value), value]]) : call('$with', holder, key, value);
}

/** Works out an operation on numbers that are written out. Texts are left, since one may be a masked value. */
export function folded(operation: Expression): Expression {
  if (!operation.parts.every((part) => part.kind === 'literal' && typeof part.value !== 'string')) return operation;
  try {
    const value = evaluateExpression(operation, {
      dialect: new JavaScriptDialect(new Budget(), undefined),
      root: () => undefined,
    });
    return typeof value === 'object' && value !== null ? operation : literal(value);
  } catch (error) {
    throw hasCode(error, 'bad_reference') ? new CodeFault(`This has no value: ${error.message}`) : error;
  }
}

export function contains(whole: Expression, test: (part: Expression) => boolean): boolean {
  return test(whole) || whole.parts.some((part) => contains(part, test));
}

const measures = new WeakMap<Expression, { size: number; depth: number }>();

/** As it would be written out. A name stands for a whole expression, so parts are shared. */
export function measure(value: Expression): { size: number; depth: number } {
  let measured = measures.get(value);
  if (!measured) {
    measured = { size: value.kind === 'literal' ? 1 + String(value.value).length / 50 : 1, depth: 1 };
    for (const { size, depth } of value.parts.map(measure)) {
      measured.size += size;
      measured.depth = Math.max(measured.depth, depth + 1);
    }
    measures.set(value, measured);
  }
  return measured;
}

const listMethods = [
  'map',
  'flatMap',
  'filter',
  'flat',
  'sort',
  'toSorted',
  'sortBy',
  'reverse',
  'toReversed',
  'split',
  'entries',
  'keys',
  'values',
];
/** Parameters that stand for a list. */
export const listParameters = new WeakSet<Expression>();

export function isList(value: Expression): boolean {
  if (value.kind === 'choice') return value.parts.slice(1).every(isList);
  if (value.kind === 'call') return /^(\$range|Object\.(keys|values|entries))$/.test(value.name);
  if (value.kind !== 'method') return value.kind === 'list' || listParameters.has(value);
  return listMethods.includes(value.name) || (['concat', 'slice'].includes(value.name) && isList(value.parts[0]));
}

const keepItems = ['filter', 'slice', 'sort', 'toSorted', 'sortBy', 'reverse', 'toReversed'];

function isJson(value: Primitive): boolean {
  return typeof value === 'number' ? Number.isFinite(value) : value !== undefined;
}

/** Whether a list is sure to be the same after it has been stored as JSON. */
export function isJsonList(value: Expression): boolean {
  if (value.kind === 'literal') return isJson(value.value);
  if (value.kind === 'method') return keepItems.includes(value.name) && isJsonList(value.parts[0]);
  if (value.kind === 'call')
    return (
      value.name === 'Object.keys' || (/^Object\.(values|entries)$/.test(value.name) && value.parts.every(isJsonList))
    );
  const parts = itemsOf(value) ?? entriesOf(value)?.map(([, part]) => part);
  if (parts) return parts.every((part) => (part.kind !== 'member' || stepOf(part) !== undefined) && isJsonList(part));
  return rootNames.includes(pathOf(value)?.[0] ?? '');
}

/** With `isShown`, the value is for a reader, to whom a list or object in a text is shown as JSON. */
export function toJson(value: Expression, isShown = false): Json {
  if (value.kind === 'literal' && isJson(value.value))
    return typeof value.value === 'string' ? escapeText(value.value) : (value.value as Json);
  const items = itemsOf(value);
  if (items) return items.map((item) => toJson(item, isShown));
  const entries = entriesOf(value)?.filter(([, part]) => part.kind !== 'literal' || part.value !== undefined);
  if (entries) return Object.fromEntries(entries.map(([key, part]) => [key, toJson(part, isShown)]));
  const pieces = piecesOf(value);
  if (!pieces) return toReference(value);
  const written = pieces.map((piece) => {
    if (piece.kind === 'literal' && typeof piece.value === 'string') return escapeText(piece.value, true);
    if (!isShown) return referenceTo(piece, true);
    return stepOf(piece) !== undefined && pieces.length > 1
      ? toReference(piece)
      : referenceTo(call('$show', piece), true);
  });
  // Alone, a reference would keep its type, where a text is meant.
  return !isShown && soleReference(written.join('')) ? referenceTo(value, true) : written.join('');
}

export function toReference(value: Expression, isExact = false): string {
  const isWhole = stepOf(value) !== undefined || (value.kind === 'name' && value.name === 'item');
  return isWhole && !isExact ? `{{${formatPath(pathOf(value) ?? [])}}}` : referenceTo(value, true);
}

/** Braces that a model wrote in a text stay text, even where they spell a reference. */
export function escapeText(words: string, isPiece = false): string {
  if (!/\{\{|\{\s*(steps?|inputs?)/i.test(words) && !(isPiece && words.endsWith('{'))) return words;
  const escaped = words.replace(/\{+/g, (braces) => referenceTo(literal(braces)));
  return soleReference(escaped) ? referenceTo(literal(words)) : escaped;
}

export function fromJson(value: Json): Expression {
  if (Array.isArray(value)) return list(value.map(fromJson));
  if (isObject(value)) return object(Object.entries(value).map(([key, inner]) => [key, fromJson(inner as Json)]));
  if (typeof value !== 'string') return literal(value as number | boolean | null);
  const pieces = splitReferences(value).map((piece) =>
    typeof piece === 'string'
      ? literal(piece)
      : typeof piece.expression === 'string'
        ? literal(piece.text)
        : piece.expression,
  );
  return soleReference(value) ? (pieces[0] as Expression) : text(pieces);
}
