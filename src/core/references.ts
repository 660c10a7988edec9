import { hasCode, YnuoError } from './errors.js';
import { evaluateExpression } from './expressions/evaluate-expression.js';
import { type Expression, formatExpression, pathsIn } from './expressions/expression.js';
import { parseExpression } from './expressions/parse-expression.js';
import {
  type FieldPath,
  fieldOf,
  formatPath,
  parsePath,
  pathPattern,
  type Reveal,
  textsIn,
  valueAt,
} from './field-paths.js';
import { asSentence, asText, clip, isObject, type Json, type JsonObject } from './json.js';
import type { Step } from './plan.js';
import { listNames, quote } from './suggest.js';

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

export interface Reference {
  /** As written, with its braces. */
  text: string;
  root: 'steps' | 'inputs' | 'item' | 'task' | 'expr';
  /** Under `steps`, it starts with the step's ID. An expression has none. */
  path: FieldPath;
}

const inExpression = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^{}"']`;
/** Objects in an expression may be nested two deep. */
const expressionPattern = String.raw`(?:${inExpression}|\{(?:${inExpression}|\{(?:${inExpression})*\})*\})*`;

/** The source of a pattern, for the `u` flag, that matches one reference. */
export const referencePattern = String.raw`\{\{\s*(?:(?:(?:steps(?=[.\[])|inputs|item)${pathPattern}|task\.startedAt)\s*|expr:${expressionPattern})\}\}`;
const references = new RegExp(referencePattern, 'gu');
const referenceAlone = new RegExp(`^${referencePattern}$`, 'u');

/** The keys of a step in which references count. The others are names and labels. */
const referringKeys = ['forEach', 'when', 'args', 'instruction', 'inputs', 'wait', 'acceptance', 'assumes'];

/** These are read once the step has its result, so they may refer to it. */
function isAboutOwnResult(key: string): boolean {
  return key === 'assumes' || key === 'acceptance';
}

export function referencesIn(value: unknown): Reference[] {
  return textsIn(value).flatMap((text) => (text.match(references) ?? []).map(parseReference));
}

/** The reference that a value is, when it is nothing else. */
export function soleReference(value: unknown): Reference | undefined {
  // YAML's block styles end a text with a line break.
  const text = typeof value === 'string' && value.endsWith('\n') ? value.slice(0, -1) : value;
  return typeof text === 'string' && referenceAlone.test(text) ? parseReference(text) : undefined;
}

export function replaceReferences(text: string, replacement: (reference: Reference) => string): string {
  return text.replace(references, (found) => replacement(parseReference(found)));
}

export function withoutReferences(text: string): string {
  return text.replace(references, ' ');
}

export function stepsReferencedBy(value: Json | undefined): string[] {
  return [...new Set(pathsReadBy(value).flatMap(([root, id]) => (root === 'steps' && id !== undefined ? [id] : [])))];
}

export function mentionsItem(value: unknown): boolean {
  return pathsReadBy(value).some(([root]) => root === 'item' || root === 'index');
}

/** Every path that a value's references read, each starting with its root. */
export function pathsReadBy(value: unknown): FieldPath[] {
  return referencesIn(value).flatMap((reference) => {
    if (reference.root !== 'expr') return [[reference.root, ...reference.path]];
    const expression = expressionOf(reference);
    return typeof expression === 'string' ? [] : pathsIn(expression);
  });
}

/** The expression in an `expr` reference, or why it is malformed. */
export function expressionOf({ text }: Reference): Expression | string {
  try {
    return parseExpression(text.slice(text.indexOf(':') + 1, -2));
  } catch (error) {
    if (hasCode(error, 'bad_reference')) return asSentence(error.message);
    throw error;
  }
}

export function referenceTo(expression: Expression): string {
  return `{{expr: ${formatExpression(expression)}}}`;
}

/** The steps that must have ended before this one starts. */
export function dependenciesOf(step: Step): string[] {
  const referenced = referringParts(step).flatMap(([key, value]) =>
    stepsReferencedBy(value).filter((id) => id !== step.id || !isAboutOwnResult(key)),
  );
  return [...new Set([...(step.requires ?? []), ...referenced])];
}

export function referringParts(step: Step): [key: string, value: Json][] {
  return Object.entries(step).filter(([key]) => referringKeys.includes(key));
}

/** Alone in a text, a reference keeps its type. What it resolves to is never expanded again. */
export function resolveReferences(value: Json, bindings: Bindings): Json {
  return mapTexts(value, (text) => {
    const sole = soleReference(text);
    if (sole) return resolve(sole, bindings);
    return replaceReferences(text, (reference) => asText(resolve(reference, bindings)));
  });
}

/** What a reference points to, or undefined where that is absent. */
export function lookUp(reference: Reference, bindings: Bindings): Json | undefined {
  if (reference.root === 'expr') return evaluate(reference, bindings);
  return valueAt(rootOf(reference, bindings), reference.path, bindings.reveal);
}

function evaluate(reference: Reference, { steps, reveal, ...others }: Bindings): Json | undefined {
  const expression = expressionOf(reference);
  try {
    if (typeof expression === 'string') throw new YnuoError('bad_reference', expression);
    return evaluateExpression(
      expression,
      new Map(Object.entries({ ...others, steps: Object.fromEntries(steps) })),
      reveal,
    );
  } catch (error) {
    if (!hasCode(error, 'bad_reference')) throw error;
    throw unresolved(reference, error.message);
  }
}

function unresolved({ text }: Reference, cause: string): YnuoError {
  return new YnuoError('bad_reference', `${clip(text, 500)} cannot be resolved: ${asSentence(cause)}`);
}

function parseReference(text: string): Reference {
  const inside = text.slice(2, -2).trim();
  if (inside.startsWith('expr:')) return { text, root: 'expr', path: [] };
  const [root = ''] = inside.split(/[.[]/, 1);
  return { text, root: root as Reference['root'], path: parsePath(inside.slice(root.length)) };
}

function rootOf({ root, path: [id = ''] }: Reference, bindings: Bindings): Json | undefined {
  if (root !== 'steps') return root === 'expr' ? undefined : bindings[root];
  const result = bindings.steps.get(id);
  return result === undefined ? {} : { [id]: result };
}

function resolve(reference: Reference, bindings: Bindings): Json {
  const { root, path } = reference;
  const refuse = (cause: string): YnuoError => unresolved(reference, cause);
  let value = root === 'expr' ? evaluate(reference, bindings) : rootOf(reference, bindings);
  if (value === undefined && root === 'expr') throw refuse('a field is missing, or nothing matched');
  if (value === undefined) throw refuse('there is an item only in a step with "forEach"');
  for (const [depth, key] of path.entries()) {
    const field = fieldOf(value, key, bindings.reveal);
    if (field === undefined) {
      if (root === 'steps' && depth === 0) throw refuse(`the step ${quote(key)} has no result here`);
      throw refuse(`${formatPath([root, ...path.slice(0, depth)])} has no ${quote(key)}. ${describeFields(value)}`);
    }
    value = field;
  }
  return value;
}

function describeFields(value: Json): string {
  if (Array.isArray(value)) return `It is a list of length ${value.length}`;
  if (!isObject(value)) return `It is a ${typeof value}, not an object`;
  const names = Object.keys(value);
  return names.length === 0 ? 'It is empty' : `Its fields are: ${listNames(names)}`;
}

export function mapTexts(value: Json, change: (text: string) => Json): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapTexts(inner, change)]));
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

/** The given IDs, and those of all the steps that they need. */
export function withDependencies(steps: Step[], ids: string[]): Set<string> {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const found = new Set(ids);
  for (const id of found) {
    const step = byId.get(id);
    for (const dependency of step ? dependenciesOf(step) : []) found.add(dependency);
  }
  return found;
}
