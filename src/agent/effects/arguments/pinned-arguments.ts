// A schema may add defaults and transform values, and a deploy may change how. So what a call's arguments parsed to is
// pinned when a person is first asked or the call is first sent, and everything after that is held to the pin.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PinnedArguments } from '../../../core/contracts/calls.js';
import type { Value } from '../../../core/contracts/common.js';
import { YnuoError } from '../../../core/errors.js';
import { asSentence, canonicalJson, isObject, type Json, textsIn } from '../../../core/json.js';
import type { Tool } from '../../../define/tools/tool.js';
import { placeholdersIn, restoreWith } from '../../../platform/redaction/restore.js';
import { validate } from '../../../platform/schemas/schema.js';
import { fromTypedJson, type TypedJson, toTypedJson } from '../../../platform/schemas/typed-json.js';
import type { LedgerEntry } from '../../../platform/store/effects/ledger.js';
import { remask } from '../../../runtime/parse-masked.js';
import type { TaskContext } from '../../../runtime/task-context.js';
import { withheldFrom } from './unmasking.js';

/** The part of a pin that only Ynuo reads. */
interface PinDetails extends Pick<TypedJson, 'types'> {
  /** Placeholders that the tool got as placeholders. */
  literal: string[];
}

/** Long enough for a default such as the time in seconds to differ between two parses. */
const clockTick = 1_050;

const parserIds = new WeakMap<object, string>();

/** Names one schema in one process. While it stays the same, there has been no deploy. */
function parserOf({ input }: Tool): string {
  if (!parserIds.has(input)) parserIds.set(input, randomUUID().slice(0, 8));
  return parserIds.get(input) as string;
}

/** Parses a copy, because a tool may change its arguments, and other calls read the same values. */
export async function parseArguments(tool: Tool, args: Json): Promise<unknown> {
  const valid = await validate(tool.input, structuredClone(args));
  if (valid.ok) return valid.value;
  const problems = asSentence(valid.problems.join('; '));
  throw new YnuoError('invalid_arguments', `The arguments of ${tool.name} are invalid: ${problems}`);
}

/** `stated` are the arguments as a plan or model gave them, `saved` those masked, and `given` what the schema got. */
export async function pinArguments(
  task: TaskContext,
  tool: Tool,
  { stated, saved, given, parsed }: { stated: Json; saved: Value; given: Json; parsed: unknown },
): Promise<PinnedArguments> {
  const { json, types } = toTypedJson(parsed);
  const text = canonicalJson(json);
  const isAsGiven = text === canonicalJson(given);
  if (given !== stated && !isAsGiven) await maskDerived(task, tool, { stated, given, json });
  const inArguments = placeholdersIn(json);
  const isAsSaved = isAsGiven && (given === stated || canonicalJson(await task.redactor.restore(stated)) === text);
  if (isAsSaved && types.length + inArguments.length === 0) return { args: saved, parser: parserOf(tool) };

  const withheld = new Set((await withheldFrom(task, tool, stated)).map(({ placeholder }) => placeholder));
  let literal = inArguments.filter((name) => withheld.has(name));
  let masked = await task.redactor.maskIncoming({ json, types }, { handed: literal });
  // The tool may get both a placeholder and its value, which must not look the same in the pin.
  if (literal.length > 0 && canonicalJson((await restoreExcept(task, masked, literal)).json) !== text) {
    literal = [];
    masked = await task.redactor.maskIncoming({ json, types });
  }
  const details: PinDetails = { types: masked.types, literal };
  return {
    args: await task.save(masked.json),
    details: types.length + literal.length > 0 ? await task.save(details) : undefined,
    parser: parserOf(tool),
  };
}

/** A transform can turn a secret into a text that masking would not recognise, such as its base64. */
async function maskDerived(
  task: TaskContext,
  tool: Tool,
  { stated, given, json }: Record<'stated' | 'given' | 'json', Json>,
): Promise<void> {
  const withoutSecrets = await parseArguments(tool, stated).catch(() => null);
  if (withoutSecrets === null) return void (await remask(task.redactor, json, given, stated));
  const harmless = new Set(textsIn([given, toTypedJson(withoutSecrets).json]));
  const again = new Set(textsIn(toTypedJson(await parseArguments(tool, given)).json));
  const isGenerated = (text: string): boolean =>
    !again.has(text) && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(text);
  const derived = textsIn(json).filter((text) => !harmless.has(text) && !isGenerated(text));
  const recognised = await task.redactor.mask(derived);
  await task.redactor.conceal(
    derived.filter((text, index) => text === recognised[index]),
    stated,
  );
}

async function restoreExcept<T>(task: TaskContext, masked: T, literal: string[]): Promise<T> {
  const entries = await task.redactor.entries();
  const kept = new Set(literal);
  return restoreWith(masked, ({ placeholder }) => (kept.has(placeholder) ? undefined : entries.get(placeholder)));
}

async function detailsOf(task: TaskContext, pin?: PinnedArguments): Promise<PinDetails> {
  return pin?.details ? ((await task.load(pin.details)) as unknown as PinDetails) : { types: [], literal: [] };
}

/** Restores the placeholders whose real values the tool was to get with this pin, and no others. */
export async function restoreAsPinned<T>(task: TaskContext, pin: PinnedArguments, value: T): Promise<T> {
  const pinned = new Set(placeholdersIn(await task.load(pin.args)));
  const { literal } = await detailsOf(task, pin);
  return restoreExcept(task, value, [...literal, ...placeholdersIn(value).filter((name) => !pinned.has(name))]);
}

/** The placeholders that a call's tool got as placeholders. Format 1 has no pin, so there it may be any in the call. */
export async function placeholdersHanded(task: TaskContext, { pinned, args }: LedgerEntry): Promise<string[]> {
  return pinned ? (await detailsOf(task, pinned)).literal : placeholdersIn(await task.load(args));
}

async function loadPin(task: TaskContext, pin: PinnedArguments): Promise<TypedJson> {
  const { types, literal } = await detailsOf(task, pin);
  return restoreExcept(task, { json: await task.load(pin.args), types }, literal);
}

/**
 * The pinned values, for the tool. `changed` says that this worker's schema refuses `given`, or parses it to other
 * values. Values that differ at every parse, such as a random default, are no change.
 */
export async function pinnedValues(
  task: TaskContext,
  tool: Tool,
  pin: PinnedArguments,
  given: Json,
): Promise<{ parsed: unknown; changed: boolean }> {
  const pinned = await loadPin(task, pin);
  const fromPin = fromTypedJson(pinned);
  const parse = (): Promise<unknown> => parseArguments(tool, given).catch(() => undefined);
  const fresh = await parse();
  if (fresh === undefined) return { parsed: fromPin, changed: true };
  const differences = differingPaths(toTypedJson(fresh).json, pinned.json);
  if (differences.length > 0 && pin.parser !== parserOf(tool)) {
    await sleep(clockTick);
    const volatile = differingPaths(toTypedJson(fresh).json, toTypedJson(await parse()).json).map(String);
    if (!differences.every((path) => volatile.includes(String(path)))) return { parsed: fromPin, changed: true };
  }
  // The fresh parse is preferred, because a pin can't hold instances of the user's own classes.
  return {
    parsed: differences.reduce<unknown>((value, path) => withValueAt(value, path, fromPin), fresh),
    changed: false,
  };
}

export function differingPaths(a: Json | undefined, b: Json | undefined): string[][] {
  if (a === undefined ? b === undefined : b !== undefined && canonicalJson(a) === canonicalJson(b)) return [];
  const areLists = Array.isArray(a) && Array.isArray(b) && a.length === b.length;
  if (!areLists && !(isObject(a) && isObject(b))) return [[]];
  const [left, right] = [a, b].map((value) => new Map(Object.entries(value as Record<string, Json>)));
  const keys = new Set([...(left?.keys() ?? []), ...(right?.keys() ?? [])]);
  return [...keys].flatMap((key) => differingPaths(left?.get(key), right?.get(key)).map((path) => [key, ...path]));
}

/** A copy of `value` with what `source` has at the path. */
export function withValueAt(value: unknown, [key, ...rest]: string[], source: unknown): unknown {
  const isPlain = Array.isArray(value) || (isObject(value) && Object.getPrototypeOf(value) === Object.prototype);
  if (key === undefined || !isPlain) return source;
  const inner = withValueAt(Reflect.get(value, key), rest, Reflect.get(source as object, key));
  return Array.isArray(value) ? value.with(Number(key), inner) : { ...value, [key]: inner };
}
