// The zod schemas of which options, plans and cases are made, and messages that name a wrong key and what belongs there.
// A schema's description completes "must be …".
import { z } from 'zod';
import { isMediaType, mediaTypeForms } from '../core/attachments.js';
import { eventNameForms, isEventName } from '../core/decisions/outside-events.js';
import { durationForms, isDuration, isTime, timeForms } from '../core/durations.js';
import { YnuoError } from '../core/errors.js';
import { isObject, type Json, type JsonObject } from '../core/json.js';
import type { Duration } from '../core/plans/plan.js';
import { isFilledText } from '../core/predicates.js';
import { describeValue, quote, suggest } from '../core/suggest.js';

export type Path = (string | number)[];

export interface Problem {
  path: Path;
  /** The rest of a sentence about the whole value. */
  text: string;
}

export const text = z.string().describe('a text');
export const filledText = z.string().refine(isFilledText).describe('a text that is not empty');
export const texts = z.array(text).describe('a list of texts');
export const flag = z.boolean().describe('true or false');
export const list = z.array(z.unknown());
export const amount = z.number().min(0).describe('a number of at least 0');
export const mode = z.enum(['direct', 'react', 'plan', 'team']);
export const priority = z.int().min(1).max(5).describe('a whole number from 1 (first) to 5 (last)');
export const anything = z.custom<Json>((value) => value !== undefined).describe('anything');
/** Also an instance of a class, which `z.record` refuses. */
export const object = z.custom<JsonObject>(isObject).describe('an object');
export const callable = z.custom((value) => typeof value === 'function').describe('a function');
export const duration = z.custom<Duration>(isDuration).describe(durationForms);
export const time = z.custom<string>(isTime).describe(timeForms);
export const eventName = z.custom<string>(isEventName).describe(eventNameForms);
export const mediaType = z.custom<string>(isMediaType).describe(mediaTypeForms);

export function wholeNumber(least: number, most?: number): z.ZodNumber {
  const number = z.int().min(least);
  if (most === undefined) return number.describe(`a whole number of at least ${least}`);
  return number.max(most).describe(`a whole number from ${least} to ${most}`);
}

/** A name, or something that has one, such as an agent. */
export function named(expected: string): z.ZodType {
  return z.custom((value) => isFilledText(isObject(value) ? value.name : value)).describe(expected);
}

export type Shape<Keys extends PropertyKey = string> = Record<Keys, z.ZodType>;

type Options<Fields extends Shape, Required> = z.ZodObject<
  { [Key in keyof Fields]: Key extends Required ? Fields[Key] : z.ZodOptional<Fields[Key]> },
  z.core.$strict
>;

/** An object with no other keys than these. Each is optional, unless it is named as required. */
export function options<Fields extends Shape, Required extends keyof Fields = never>(
  fields: Fields,
  ...required: Required[]
): Options<Fields, Required> {
  const entries = Object.entries(fields).map(([key, schema]) => [
    key,
    required.includes(key as Required) ? schema : schema.optional(),
  ]);
  return z.strictObject(Object.fromEntries(entries)) as never;
}

/** For a `superRefine` that has words of its own. A function is given the place, such as `calls[0]`. */
export function report(context: z.RefinementCtx, words: string | ((place: string) => string), path: Path = []): void {
  context.addIssue({ code: 'custom', path, params: { words } });
}

/** `value` is what the schema made of the given one. With `hideValues`, no message quotes what may be a secret. */
export function read<Value>(
  schema: z.ZodType<Value>,
  given: unknown,
  { hideValues = false } = {},
): { value?: Value; problems: Problem[] } {
  const show = hideValues ? (): string => 'a wrong value' : describeValue;
  try {
    // Most schemas are used once, so compiling them would not pay.
    const { data, error } = schema.safeParse(given, { error: expectation, reportInput: true, jitless: true });
    const problems = (error?.issues ?? []).flatMap((issue) => explain(issue, [], show));
    return { value: data, problems: [...new Map(problems.map((one) => [`${one.path} ${one.text}`, one])).values()] };
  } catch (error) {
    // zod passes a list's issues on as arguments, and some 100,000 of those overflow the stack.
    if (error instanceof RangeError) return { problems: [{ path: [], text: 'has too many wrong values to list.' }] };
    throw error;
  }
}

export function problemsOf(schema: z.ZodType, given: unknown, how?: { hideValues: boolean }): string[] {
  return textsOf(read(schema, given, how).problems);
}

export function textsOf(problems: Problem[]): string[] {
  // A misspelt key is often the cause of the other problems.
  const isUnknownKey = (problem: string): number => Number(problem.startsWith('has the unknown key'));
  return problems
    .map((problem) => problem.text)
    .sort((a, b) => isUnknownKey(b) - isUnknownKey(a))
    .slice(0, maxProblems);
}

/** Throws one error with a sentence for each problem, if there is any. */
export function refuseAny(code: string, subject: string, problems: string[]): void {
  if (problems.length > 0) throw new YnuoError(code, problems.map((problem) => `${subject} ${problem}`).join('\n'));
}

/** Throws for an option that is unknown or of the wrong type, which would otherwise be dropped without a word. */
export function checkOptions(caller: string, given: unknown, schema: z.ZodType, code = 'invalid_options'): void {
  if (given !== undefined && !isObject(given))
    throw new YnuoError(code, `${caller} takes an object of options, not ${describeValue(given)}.`);
  refuseAny(code, `The call of ${caller}`, problemsOf(schema, given ?? {}));
}

const maxProblems = 40;
const maxUnknownKeys = 20;

/** A finished issue no longer has its schema, so its message carries what was expected: for an object, the keys. */
function expectation(issue: z.core.$ZodRawIssue): string {
  const schema = issue.schema ?? issue.inst;
  return issue.code === 'unrecognized_keys'
    ? JSON.stringify(Object.keys((schema as z.ZodObject).shape))
    : expectedBy(schema as z.ZodType | undefined);
}

function expectedBy(schema: z.ZodType | undefined): string {
  if (schema?.description) return schema.description;
  if (schema instanceof z.ZodUnion) return (schema.options as z.ZodType[]).map(expectedBy).join(', or ');
  if (schema instanceof z.ZodPipe) return expectedBy(schema.out as z.ZodType);
  if (schema instanceof z.ZodArray) return 'a list';
  const allowed = schema?._zod.values;
  return allowed ? [...allowed].map((value) => JSON.stringify(value)).join(' or ') : 'an object';
}

function explain(issue: z.core.$ZodIssue, within: Path, show: typeof describeValue): Problem[] {
  const { input, message } = issue;
  const path = [...within, ...issue.path] as Path;
  if (issue.code === 'unrecognized_keys') {
    const given = new Map(Object.entries(input as object));
    const keys = issue.keys.filter((key) => given.get(key) !== undefined).slice(0, maxUnknownKeys);
    return keys.map((key) => ({
      path: [...path, key],
      text: `has the unknown key ${quote(placeOf([...path, key]))}.${suggest(key, JSON.parse(message))}`,
    }));
  }
  if (issue.code === 'invalid_union') {
    // A list or object is of the right kind for one choice, whose own issues say more.
    const isInner = (inner: z.core.$ZodIssue): boolean => inner.path.length > 0 || inner.code === 'unrecognized_keys';
    const meant = issue.errors.find((issues) => issues.every(isInner));
    if (meant) return meant.flatMap((inner) => explain(inner, path, show));
  }
  const place = quote(placeOf(path));
  const words = issue.code === 'custom' && issue.params?.words;
  if (words) return [{ path, text: typeof words === 'string' ? words : words(placeOf(path)) }];
  if (path.length === 0) return [{ path, text: `must be ${message}, not ${show(input)}.` }];
  const found = input === undefined ? `lacks ${place}` : `has ${show(input)} as ${place}`;
  return [{ path, text: `${found}, which must be ${message}.` }];
}

function placeOf(path: Path): string {
  return path.map((key, depth) => (typeof key === 'number' ? `[${key}]` : depth === 0 ? key : `.${key}`)).join('');
}
