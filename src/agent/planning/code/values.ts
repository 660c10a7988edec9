// Turns expressions into the JSON with references that a plan holds, and back.
import { call, type Expression, literal, member, named, pathOf } from '../../../core/expressions/expression.js';
import { formatPath, isIndex } from '../../../core/field-paths.js';
import { asText, isObject, type Json } from '../../../core/json.js';
import { expressionOf, referencePattern, referenceTo, soleReference } from '../../../core/references.js';

export const list = (parts: Expression[]): Expression => ({ kind: 'list', parts });
export const resultOf = (stepId: string): Expression => member(named('steps'), stepId);

export function object(entries: Iterable<[string, Expression]>): Expression {
  const fields = new Map(entries);
  return { kind: 'object', keys: [...fields.keys()], parts: [...fields.values()] };
}

export function entriesOf(value: Expression | undefined): [string, Expression][] | undefined {
  return value?.kind === 'object' ? value.parts.map((part, at) => [value.keys[at] ?? '', part]) : undefined;
}

/** A text made of these pieces, as by a template string. */
export function text(pieces: Expression[]): Expression {
  const merged: Expression[] = [];
  for (const piece of pieces.flatMap((each) => piecesOf(each) ?? [each])) {
    const last = merged.at(-1);
    if (piece.kind !== 'literal') merged.push(piece);
    else if (last?.kind === 'literal') merged[merged.length - 1] = literal(asText(last.value) + asText(piece.value));
    else if (piece.value !== '') merged.push(literal(asText(piece.value)));
  }
  if (merged.every(({ kind }) => kind === 'literal')) return merged[0] ?? literal('');
  return call(list(merged), 'join', literal(''));
}

/** The pieces of a text. Undefined where the value may be something else. */
export function piecesOf(value: Expression): Expression[] | undefined {
  if (value.kind === 'literal') return typeof value.value === 'string' ? [value] : undefined;
  if (value.kind !== 'call' || value.method !== 'join') return undefined;
  const [subject, between] = value.parts;
  return subject.kind === 'list' && between?.kind === 'literal' && between.value === '' ? subject.parts : undefined;
}

export function toJson(value: Expression): Json {
  if (value.kind === 'literal') return typeof value.value === 'string' ? escapeText(value.value) : value.value;
  if (value.kind === 'list') return value.parts.map(toJson);
  const entries = entriesOf(value);
  if (entries) return Object.fromEntries(entries.map(([key, part]) => [key, toJson(part)]));
  const written = piecesOf(value)
    ?.map((piece) => (piece.kind === 'literal' ? toJson(piece) : toReference(piece)))
    .join('');
  if (written === undefined) return toReference(value);
  // Alone, a reference would keep its type, where a text is meant.
  return soleReference(written) ? referenceTo(value) : written;
}

export function toReference(value: Expression): string {
  const path = pathOf(value);
  const plain = path && `{{${formatPath(path)}}}`;
  return plain && soleReference(plain) ? plain : referenceTo(value);
}

/** Braces that a model wrote in a text stay text, even where they spell a reference. */
export function escapeText(words: string): string {
  if (!/\{\{|\{\s*(steps?|inputs?)/i.test(words)) return words;
  return words.replace(/\{+/g, (braces) => referenceTo(literal(braces)));
}

const references = new RegExp(`(${referencePattern})`, 'u');

export function fromJson(value: Json): Expression {
  if (Array.isArray(value)) return list(value.map(fromJson));
  if (isObject(value)) return object(Object.entries(value).map(([key, inner]) => [key, fromJson(inner as Json)]));
  if (typeof value !== 'string') return literal(value as number | boolean | null);
  const reference = soleReference(value);
  if (!reference) return text(value.split(references).map((piece, at) => (at % 2 ? fromJson(piece) : literal(piece))));
  if (reference.root !== 'expr') {
    const keys = reference.path.map((key) => literal(isIndex(key) && key.length < 6 ? Number(key) : key));
    return keys.reduce(member, named(reference.root));
  }
  const expression = expressionOf(reference);
  return typeof expression === 'string' ? literal(value) : expression;
}
