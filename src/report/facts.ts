import type { DecisionData } from '../core/events.js';
import { clip, type Json, type JsonObject } from '../core/json.js';
import { duration, formatNumber, pluralise, price } from './format.js';
import type { Entry } from './types.js';

type Facts = Entry['facts'];

const factChars = 6_000;
const summaryChars = 200;
/** The fields of an event's data whose large values are stored apart, as `input` is behind `inputRef`. */
export const storedFields = ['input', 'output', 'value'] as const;

/** Leaves out what is absent or empty. */
export function factsOf(named: Record<string, Json | undefined>): Facts {
  return Object.entries(named).flatMap(([name, value]): Facts => {
    if (value === undefined || value === '') return [];
    const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
    const rest = text.length > factChars ? `\n(${formatNumber(text.length)} characters in all)` : '';
    return [[name, clip(text, factChars) + rest]];
  });
}

/** An event's value, or a note of where it is stored if it was too large to fetch. */
export function inlineOrRef(data: JsonObject, name: (typeof storedFields)[number]): Json | undefined {
  const ref = data[`${name}Ref`];
  return name in data || !ref ? data[name] : `Stored as ${ref}. "ynuo show --step" prints it.`;
}

/** Enough of a call's arguments to tell it from its neighbours. */
export function summariseInput(input: Json | undefined): string | undefined {
  const text = JSON.stringify(input ?? {});
  return text === '{}' ? undefined : clip(text, summaryChars);
}

export function decisionFacts(data: DecisionData): Facts {
  const { thought, reason, input, modelCalls, cost } = data;
  const tokens = `${formatNumber(data.inputTokens)} in, ${formatNumber(data.outputTokens)} out`;
  return factsOf({
    Observation: data.observation,
    Thought: thought === reason ? undefined : thought,
    Reason: reason,
    Action: data.action,
    Input: Object.keys(input).length > 0 ? input : undefined,
    Item: data.item,
    Confidence: data.confidence,
    'Decided by': data.by === 'rule' ? 'a rule' : data.model,
    ...(modelCalls > 0 && {
      Tokens: modelCalls > 1 ? `${tokens}, in ${pluralise(modelCalls, 'call')}` : tokens,
      Cost: cost === undefined ? undefined : price(cost),
      Latency: duration(data.latencyMs),
    }),
  });
}
