// Finds the references in a plan's texts, and what they read. `platform/expressions` gives their values.
import { hasCode } from '../errors.js';
import {
  type Expression,
  formatExpression,
  literal,
  member,
  named,
  pathOf,
  pathsIn,
  replaceSteps,
  resultOf,
} from '../expressions/expression.js';
import { parseCondition, parseExpression, quotedPattern } from '../expressions/parse-expression.js';
import { type FieldPath, formatPath, isIndex, parsePath, pathPattern } from '../field-paths.js';
import { asSentence, type Json, mapTexts, textsIn } from '../json.js';
import type { Plan, Step } from './plan.js';

export interface Reference {
  /** As written, with its braces. */
  text: string;
  /** It is `expr` where the reference computes something. */
  root: 'steps' | 'inputs' | 'item' | 'task' | 'expr';
  /** Under `steps`, it starts with the step's ID. An expression has none. */
  path: FieldPath;
  /** Or why it is malformed. */
  expression: Expression | string;
  /** It is written `{{js: …}}`, and has JavaScript's meaning. */
  isJavaScript?: boolean;
}

const pathReference = new RegExp(
  String.raw`\{\{\s*(?:(steps(?=[.\[])|inputs|item)(${pathPattern})|(task)(\.startedAt))\s*\}\}`,
  'uy',
);
const opening = /\{\{\s*(expr|js):/y;
const bracesAndQuotes = new RegExp(`${quotedPattern}|[{}"']`, 'g');

/** Null where an expression starts here and never ends. */
function referenceAt(text: string, at: number): Reference | undefined | null {
  pathReference.lastIndex = at;
  const plain = pathReference.exec(text);
  if (plain) {
    const root = (plain[1] ?? plain[3]) as Reference['root'];
    const path = parsePath(plain[2] ?? plain[4] ?? '');
    const keys = path.map((key) => literal(isIndex(key) && String(Number(key)) === key ? Number(key) : key));
    return { text: plain[0], root, path, expression: keys.reduce(member, named(root)) };
  }
  opening.lastIndex = at;
  const [, dialect] = opening.exec(text) ?? [];
  if (!dialect) return undefined;
  const start = opening.lastIndex;
  const end = endOfExpression(text, start);
  if (end === undefined) return null;
  const expression = readExpression(text.slice(start, end));
  const isJavaScript = dialect === 'js';
  const shown = typeof expression === 'object' && expression.kind === 'call' && expression.name === '$show';
  const subject = typeof expression === 'object' && isJavaScript && (shown ? expression.parts[0] : expression);
  const [root = 'expr', ...path] = (subject && pathOf(subject)) || [];
  return {
    text: text.slice(at, end + 2),
    root: root === 'index' ? 'expr' : (root as Reference['root']),
    path,
    expression,
    isJavaScript,
  };
}

function endOfExpression(text: string, start: number): number | undefined {
  let depth = 0;
  bracesAndQuotes.lastIndex = start;
  for (let found = bracesAndQuotes.exec(text); found; found = bracesAndQuotes.exec(text)) {
    if (found[0] === '{') depth += 1;
    else if (found[0] === '}' && depth-- === 0) return text[found.index + 1] === '}' ? found.index : undefined;
    else if (found[0] === '"' || found[0] === "'") return undefined;
  }
  return undefined;
}

function readExpression(text: string): Expression | string {
  try {
    return parseExpression(text);
  } catch (error) {
    if (hasCode(error, 'bad_reference')) return asSentence(error.message);
    throw error;
  }
}

/** A step's texts are read again for each of its items and rules. The workflow keeps this too, so it stays small. */
const recent = { pieces: new Map<string, (string | Reference)[]>(), chars: 0 };
const charsKept = 20_000;

/** The text's references, and the words between them. */
export function splitReferences(text: string): (string | Reference)[] {
  if (!text.includes('{{')) return [text];
  const known = recent.pieces.get(text);
  if (known) return known;
  const pieces: (string | Reference)[] = [];
  let from = 0;
  for (let at = text.indexOf('{{'); at >= 0; at = text.indexOf('{{', Math.max(from, at + 1))) {
    const reference = referenceAt(text, at);
    // The check refuses such a text, and looking for the end of each later expression would take quadratic time.
    if (reference === null) break;
    if (!reference) continue;
    if (at > from) pieces.push(text.slice(from, at));
    pieces.push(reference);
    from = at + reference.text.length;
  }
  if (from < text.length) pieces.push(text.slice(from));
  if (recent.chars > charsKept) Object.assign(recent, { pieces: new Map(), chars: 0 });
  recent.pieces.set(text, pieces);
  recent.chars += text.length;
  return pieces;
}

export function referencesIn(value: unknown): Reference[] {
  return textsIn(value).flatMap((text) => splitReferences(text).filter((piece) => typeof piece !== 'string'));
}

/** The reference that a value is, when it is nothing else. */
export function soleReference(value: unknown): Reference | undefined {
  if (typeof value !== 'string' || !value.startsWith('{{')) return undefined;
  const [first, ...rest] = splitReferences(value);
  // YAML's block styles end a text with a line break.
  const isAlone = rest.length === 0 || (rest.length === 1 && rest[0] === '\n');
  return typeof first === 'object' && isAlone ? first : undefined;
}

export function replaceReferences(text: string, replacement: (reference: Reference) => string): string {
  return splitReferences(text)
    .map((piece) => (typeof piece === 'string' ? piece : replacement(piece)))
    .join('');
}

export function withoutReferences(text: string): string {
  return replaceReferences(text, () => ' ');
}

export const conditionForms =
  'Write a reference, a negated one, or a comparison, such as {{steps.order.paid}}, !{{steps.order.paid}} or ' +
  '{{steps.order.total}} > 100, and join them with "and", "or" and parentheses.';

/** Undefined where the text is words, which no rule can decide. */
export function readCondition(text: string): Expression | undefined {
  return parseCondition(text, (at) => {
    const reference = referenceAt(text, at);
    return reference ? at + reference.text.length : undefined;
  });
}

export function isCondition(text: string): boolean {
  return readCondition(text) !== undefined;
}

export function stepsReferencedBy(value: Json | undefined): string[] {
  return [...new Set(pathsReadBy(value).flatMap(([root, id]) => (root === 'steps' && id !== undefined ? [id] : [])))];
}

export function mentionsItem(value: unknown): boolean {
  return pathsReadBy(value).some(([root]) => root === 'item' || root === 'index');
}

/** Every path that a value's references read, each starting with its root. */
export function pathsReadBy(value: unknown): FieldPath[] {
  return referencesIn(value).flatMap(({ expression }) => (typeof expression === 'string' ? [] : pathsIn(expression)));
}

export function referenceTo(expression: Expression, isJavaScript = false): string {
  const text = formatExpression(expression);
  return `{{${isJavaScript ? 'js' : 'expr'}: ${text}${text.endsWith('}') ? ' ' : ''}}}`;
}

/** The keys of a step in which references count. The others are names and labels. */
const referringKeys = [
  'forEach',
  'when',
  'args',
  'instruction',
  'inputs',
  'wait',
  'value',
  'initial',
  'next',
  'until',
  'acceptance',
  'assumes',
];

/** The steps whose results this one needs before it starts. For a step of a group, the group's round is one. */
export function dependenciesOf(step: Step): string[] {
  const referenced = referringParts(step).flatMap(([key, value]) => {
    // These are read after a round, and the check adds what they need from outside the group to its `requires`.
    if (key === 'next' || key === 'until') return [];
    // These are read once the step has its result, so they may refer to it.
    return stepsReferencedBy(value).filter((id) => id !== step.id || (key !== 'assumes' && key !== 'acceptance'));
  });
  return [...new Set([...(step.requires ?? []), ...referenced, ...(step.group === undefined ? [] : [step.group])])];
}

export function referringParts(step: Step): [key: string, value: Json][] {
  return Object.entries(step).filter(([key]) => referringKeys.includes(key));
}

/** The given IDs, and those of all the steps that they need. */
export function withDependencies(steps: Step[], ids: string[]): Set<string> {
  const byId = new Map(steps.map((step) => [step.id, step]));
  const found = new Set(ids);
  for (const id of found) {
    const step = byId.get(id);
    for (const needed of step ? [...dependenciesOf(step), ...('steps' in step ? step.steps : [])] : [])
      found.add(needed as string);
  }
  return found;
}

export function renameSteps(plan: Plan, names: Map<string, string>): Plan {
  const renamed = (id: string): string => names.get(id) ?? id;
  const rewrite = (text: string): string =>
    replaceReferences(text, ({ text: found, root, path: [id = '', ...fields], expression, isJavaScript }) => {
      if (typeof expression === 'string' || !stepsReferencedBy(found).some((read) => names.has(read))) return found;
      if (root === 'steps' && !isJavaScript) return `{{${formatPath([root, renamed(id), ...fields])}}}`;
      return referenceTo(
        replaceSteps(expression, (read) => resultOf(renamed(read))),
        isJavaScript,
      );
    });
  const steps = plan.steps.map((step) => ({
    ...step,
    ...Object.fromEntries(referringParts(step).map(([key, value]) => [key, mapTexts(value, rewrite)])),
    ...(step.requires && { requires: step.requires.map(renamed) }),
    ...('steps' in step && { steps: (step.steps as string[]).map(renamed) }),
    ...(step.group !== undefined && { group: renamed(step.group) }),
    id: renamed(step.id),
  }));
  return { ...plan, steps, ...(plan.output !== undefined && { output: mapTexts(plan.output, rewrite) }) };
}
