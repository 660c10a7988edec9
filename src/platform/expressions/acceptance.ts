import { asItIs, fieldOf, parsePath, pathPattern, type Reveal, valueAt } from '../../core/field-paths.js';
import { asText, clip, isObject, type Json, textsIn } from '../../core/json.js';
import type { AcceptanceRules, Step } from '../../core/plans/plan.js';
import { quote } from '../../core/suggest.js';
import { type Bindings, resolveReferences } from './resolve.js';

const wholePath = new RegExp(`^${pathPattern}$`, 'u');

// An opening tag counts only by a known name or an attribute, so that `List<string>` and `<your name>` are text.
const markup =
  /<\/[a-z][\w:-]*>|<(?:br|hr|p|div|span|li|ul|table|script|html|think|thinking|reasoning)\s*\/?>|<[a-z][\w-]*\s+[\w-]+=[^<>]*>|<!--|\{\{[^{}]*\}\}/i;

/** The part that needs no model, with its references resolved. */
export function rulesOf({ acceptance }: Step, bindings: Bindings): AcceptanceRules {
  const { criterion: _, ...stated } = typeof acceptance === 'object' ? acceptance : {};
  const { contains, required, ...rest } = resolveReferences(stated as Json, bindings) as Record<string, Json>;
  const texts = (value: Json | undefined): string[] | undefined =>
    value === undefined ? undefined : [value].flat(2).map(asText);
  return { ...rest, contains: texts(contains), required: texts(required) };
}

/** One sentence for each rule that the result breaks. */
export function checkAcceptance(acceptance: Step['acceptance'], result: Json, reveal: Reveal = asItIs): string[] {
  return acceptance && typeof acceptance === 'object' ? [...brokenRules(acceptance, result, reveal)] : [];
}

function* brokenRules(rules: AcceptanceRules, masked: Json, reveal: Reveal): Generator<string> {
  const result = reveal(masked);
  if (rules.notEmpty && isEmpty(result)) yield 'The result is empty.';
  if (rules.status !== undefined) yield* statusProblems([rules.status].flat(), masked, reveal);
  for (const path of rules.required ?? []) {
    if (!hasField(result, String(reveal(path)))) yield `The result lacks ${quote(path)}.`;
  }
  if (rules.minLength !== undefined || rules.maxLength !== undefined) yield* lengthProblems(rules, result);
  for (const wanted of [rules.contains ?? []].flat()) {
    const real = String(reveal(wanted));
    const isIn = (text: string): boolean => text.includes(real);
    if (!isIn(asText(result)) && !textsIn(result).some(isIn)) yield `The result does not contain ${quote(wanted)}.`;
  }
  if (rules.noMarkup) {
    const found = textsIn(masked).flatMap((text) => markup.exec(text) ?? [])[0];
    if (found) yield `The result still holds markup: ${quote(found)}.`;
  }
}

function isEmpty(result: Json): boolean {
  if (typeof result === 'string') return result.trim() === '';
  return result === null || (typeof result === 'object' && Object.keys(result).length === 0);
}

function hasField(result: Json, path: string): boolean {
  const rooted = path.startsWith('[') ? path : `.${path}`;
  const keys = wholePath.test(rooted) ? parsePath(rooted) : path.split('.');
  return (fieldOf(result, path) ?? valueAt(result, keys) ?? null) !== null;
}

function* statusProblems(allowed: (string | number)[], result: Json, reveal: Reveal): Generator<string> {
  const status = isObject(result) ? fieldOf(result, 'status') : undefined;
  if (status !== undefined && allowed.some((value) => String(reveal(value)) === asText(reveal(status)))) return;
  const found = status === undefined ? 'missing' : clip(JSON.stringify(status), 60);
  yield `The result's status is ${found}, but must be ${allowed.map((value) => JSON.stringify(value)).join(' or ')}.`;
}

function* lengthProblems({ minLength = 0, maxLength = Infinity }: AcceptanceRules, result: Json): Generator<string> {
  if (typeof result !== 'string' && !Array.isArray(result)) {
    yield 'The result is neither a text nor a list, so it has no length to check.';
    return;
  }
  const [length, unit] = Array.isArray(result)
    ? [result.length, 'items']
    : [result.replace(/[\u{10000}-\u{10FFFF}]/gu, '.').length, 'characters'];
  if (length < minLength) yield `The result has ${length} ${unit}, but needs at least ${minLength}.`;
  if (length > maxLength) yield `The result has ${length} ${unit}, but may have at most ${maxLength}.`;
}
