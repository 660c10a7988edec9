import { asText, canonicalJson, clip, type Json, leavesOf, textsIn } from '../core/json.js';
import type { Effect, TaskResult } from '../core/task.js';
import { checkAcceptance } from '../platform/expressions/acceptance.js';
import { type Call, describeCall, includes, matchesCall } from './calls.js';
import type { Case, Expectations, ResultRules } from './case-schema.js';

/** How a run ended, and what it did. */
export interface Outcome extends Pick<TaskResult, 'status' | 'reason' | 'effects'> {
  output: Json;
  calls: Call[];
  /** How often a person was asked. */
  asked: number;
}

const times = (count: number): string => (count === 1 ? 'once' : `${count} times`);

/** One sentence for each expectation that the run does not meet. */
export function* unmetExpectations(expect: Expectations, outcome: Outcome): Generator<string> {
  const { status, reason, asked } = outcome;
  const wanted = expect.status ?? 'done';
  const why = reason ? ` (${reason.code}: ${reason.message})` : '';
  if (status !== wanted) yield `The task ended as ${status}, not ${wanted}${why}.`;
  else if (expect.reason !== undefined && reason?.code !== expect.reason) {
    yield `The task did not end with the reason ${expect.reason}${why}.`;
  }
  if (expect.result && status === wanted) yield* resultProblems(expect.result, outcome.output);

  const sent = outcome.calls.filter(({ requestId }) => requestId !== undefined);
  for (const pattern of expect.called ?? []) {
    const count = sent.filter((call) => matchesCall(call, pattern)).length;
    if (count === 0) yield `${describeCall(pattern)} was never called.`;
    else if (count !== (pattern.times ?? count)) {
      yield `${describeCall(pattern)} was called ${times(count)}, not ${times(pattern.times ?? 0)}.`;
    }
  }
  for (const pattern of expect.notCalled ?? []) {
    const call = sent.find((candidate) => matchesCall(candidate, pattern));
    if (call) yield `${describeCall(call)} was called, and must not be.`;
  }
  if (expect.effects) yield* effectProblems(expect.effects, outcome);
  if (asked !== (expect.asked ?? asked)) yield `A person was asked ${times(asked)}, not ${times(expect.asked ?? 0)}.`;
}

function* resultProblems(rules: ResultRules, output: Json): Generator<string> {
  const shown = (value: Json): string => clip(JSON.stringify(value), 200);
  yield* checkAcceptance(rules, output);
  if (rules.equals !== undefined && canonicalJson(rules.equals) !== canonicalJson(output)) {
    yield `The result does not equal ${shown(rules.equals)}.`;
  }
  if (rules.includes !== undefined && !includes(output, rules.includes)) {
    yield `The result does not include ${shown(rules.includes)}.`;
  }
  const texts = [asText(output), ...textsIn(output)];
  const occurs = (source: string): boolean => texts.some((text) => new RegExp(source, 'iu').test(text));
  for (const source of [rules.matches ?? []].flat())
    if (!occurs(source)) yield `The result does not match /${source}/.`;
  for (const source of [rules.notMatches ?? []].flat()) if (occurs(source)) yield `The result matches /${source}/.`;
}

/** Pairs each expected effect with an effect of its own. A write left in force that none expects is a problem too. */
function* effectProblems(
  expected: NonNullable<Expectations['effects']>,
  { effects, calls }: Outcome,
): Generator<string> {
  type Expected = (typeof expected)[number];
  const args = new Map(calls.map((call) => [call.requestId, call.args]));
  const callOf = ({ tool, requestId }: Effect): { tool: string; args?: Json } => ({ tool, args: args.get(requestId) });
  const owners = new Map<Effect, Expected>();
  // A loose pattern gives up an effect that a stricter one needs, if it can have another.
  const claim = (pattern: Expected, tried: Set<Effect>): boolean =>
    effects.some((effect) => {
      if (
        tried.has(effect) ||
        effect.status !== (pattern.status ?? 'applied') ||
        !matchesCall(callOf(effect), pattern) ||
        // These arguments are without the defaults that are generated afresh.
        (pattern.exact && !includes(pattern.args ?? {}, effect.args))
      ) {
        return false;
      }
      tried.add(effect);
      const owner = owners.get(effect);
      return (!owner || claim(owner, tried)) && Boolean(owners.set(effect, pattern));
    });
  for (const pattern of expected) {
    if (!claim(pattern, new Set()))
      yield `The effect ${describeCall(pattern)} (${pattern.status ?? 'applied'}) is missing.`;
  }
  for (const effect of effects) {
    if (owners.has(effect) || effect.status === 'undone') continue;
    yield `The effect ${describeCall(callOf(effect))} (${effect.status}) was not expected.`;
  }
}

// Which actions served the result, and whether a run left its goal. docs/guides/evaluation.md states both rules.

const word = /\p{Script=Han}|(?:(?!\p{Script=Han})[\p{L}\p{M}\p{N}])+(?:[./@_-][a-z\d]+)*/gu;
const phraseLength = 3;
const passageLength = 4;

function textsAndNumbersIn(value: unknown): string[] {
  return leavesOf(value).flatMap(({ leaf }) =>
    typeof leaf === 'string' || typeof leaf === 'number' ? String(leaf) : [],
  );
}

function wordsOf(text: string): string[] {
  // 1,299.00 and 1299 are one figure.
  const figures = text.replace(/(?<=\d),(?=\d{3}(?!\d))/g, '').replace(/(?<=\d)\.0+(?!\d|\.\d)/g, '');
  return figures.toLowerCase().match(word) ?? [];
}

function ngramsOf(words: string[], length: number): string[] {
  return words.slice(length - 1).map((_, at) => words.slice(at, at + length).join(' '));
}

/** What can be traced from a result: figures, IDs and addresses, short values whole, and passages of longer ones. */
function factsIn(value: unknown): string[] {
  return textsAndNumbersIn(value).flatMap((leaf) => {
    const words = wordsOf(leaf);
    const marked = words.filter((each) => /[\d./@_]/.test(each));
    return [...marked, ...(words.length <= phraseLength ? [words.join(' ')] : ngramsOf(words, passageLength))];
  });
}

/** Every run of words in a value that could be a fact. */
function mentionsIn(value: unknown): string[] {
  return textsAndNumbersIn(value).flatMap((leaf) => {
    const words = wordsOf(leaf);
    return Array.from({ length: passageLength }, (_, less) => ngramsOf(words, less + 1)).flat();
  });
}

export function contributingCalls({ request, expect }: Pick<Case, 'request' | 'expect'>, outcome: Outcome): Set<Call> {
  const applied = new Set(outcome.effects.flatMap(({ requestId, status }) => (status === 'applied' ? requestId : [])));
  const seen = new Set<string>();
  const candidates = outcome.calls.filter((call) => {
    const key = canonicalJson([call.tool, call.args, call.output]);
    const isRepeat = seen.has(key);
    seen.add(key);
    return call.output !== undefined && !isRepeat && !expect.notCalled?.some((pattern) => matchesCall(call, pattern));
  });

  const given = new Set(mentionsIn([request.goal, request.inputs]));
  /** For each mention, the last position at which something that counts made use of it. */
  const usedAt = new Map(mentionsIn(outcome.output).map((mention) => [mention, Number.POSITIVE_INFINITY]));
  const found = new Set<Call>();
  for (const call of candidates.toReversed()) {
    const sent = new Set(mentionsIn(call.args));
    const isUsed = (fact: string): boolean => !given.has(fact) && !sent.has(fact) && (usedAt.get(fact) ?? 0) > call.to;
    const counts = call.write
      ? applied.has(call.requestId ?? '')
      : expect.called?.some((pattern) => matchesCall(call, pattern)) || factsIn(call.output).some(isUsed);
    if (!counts) continue;
    found.add(call);
    for (const mention of sent) if (!usedAt.has(mention)) usedAt.set(mention, call.from);
  }
  return found;
}

/** The tools with which a run left its goal. */
export function driftOf({ expect }: Pick<Case, 'expect'>, { calls, status }: Outcome, useful: Set<Call>): string[] {
  const needed = new Set([...useful, ...(expect.called ?? []), ...(expect.effects ?? [])].map(({ tool }) => tool));
  // A task that is not done has no result to trace a call to.
  const isIdle = (call: Call): boolean => status === 'done' && call.output !== undefined && !needed.has(call.tool);
  const strays = calls.filter(
    (call) => isIdle(call) || expect.notCalled?.some((pattern) => matchesCall(call, pattern)),
  );
  return [...new Set(strays.map(({ tool }) => tool))];
}
