import { asText, canonicalJson, clip, type Json, textsIn } from '../core/json.js';
import type { Effect, TaskResult } from '../core/task.js';
import { checkAcceptance } from '../platform/expressions/acceptance.js';
import type { Call } from './calls.js';
import { describeCall, includes, matchesCall } from './case.js';
import type { Expectations, ResultRules } from './case-schema.js';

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
