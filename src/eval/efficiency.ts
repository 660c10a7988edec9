// Which actions served the result, and whether a run left its goal. docs/guides/evaluation.md states both rules.
import { canonicalJson, leavesOf } from '../core/json.js';
import type { Call } from './calls.js';
import { matchesCall } from './case.js';
import type { Case } from './case-schema.js';
import type { Outcome } from './expectations.js';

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
