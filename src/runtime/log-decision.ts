import type { DecisionData, Spending } from '../core/contracts/log.js';
import { asText, clip, isObject, type Json, type JsonObject } from '../core/json.js';
import { summarise } from './summarise.js';
import type { TaskContext } from './task-context.js';

export interface Decided
  extends Pick<DecisionData, 'role' | 'by' | 'action' | 'reason' | 'confidence' | 'round'>,
    Partial<Pick<DecisionData, 'thought' | 'input'>> {
  /** Text, or a value to be summarised. */
  observation: Json;
  /** Says what was done, where the action's name alone would not. */
  headline?: string;
}

interface Place {
  position: string;
  stepId?: string;
  item?: number;
}

const textChars = 1_000;
const inputChars = 4_000;

/** Logs a decision, and charges it with the model calls that the activity has made since its last one. */
export async function logDecision(task: TaskContext, place: Place, decided: Decided): Promise<void> {
  const { role, by, action, confidence, round } = decided;
  const calls = task.unaccounted.splice(0);
  // Masked before it is cut, since half of a secret would not be recognised.
  const { thought, input, observation, reason, headline } = await task.redactor.mask({
    thought: decided.thought ?? (by === 'model' ? (decided.reason ?? '') : ''),
    input: decided.input ?? {},
    observation: decided.observation,
    reason: decided.reason,
    headline: decided.headline ?? action,
  });
  const data: DecisionData = {
    role,
    by,
    thought: clip(thought, textChars),
    action,
    ...(await bounded(task, input)),
    observation: typeof observation === 'string' ? clip(observation, textChars) : summarise(observation),
    reason: reason ? clip(reason, textChars) : undefined,
    confidence,
    item: place.item,
    round,
    ...total(calls),
  };
  const why = reason || thought;
  await task.log({
    // After a reset, the same position may see another question, and that is another decision.
    key: ['decision', role, place.position, calls.at(-1)?.key].join(':'),
    stepId: place.stepId,
    type: 'decision',
    message: clip(`${role}: ${clip(headline, 200)}${why ? `. ${why}` : ''}`, 600),
    data: data as unknown as JsonObject,
  });
}

/** For an activity that fails for good after it has asked a model, so that no token is missing from the log. */
export async function logUndecided(task: TaskContext, reason: string): Promise<void> {
  const last = task.unaccounted.at(-1);
  if (!last) return;
  const place = { position: 'undecided', stepId: last.stepId };
  await logDecision(task, place, { role: last.role, by: 'rule', action: 'fail', observation: '', reason });
}

function total(calls: Spending[]): Spending {
  const sum = (field: Exclude<keyof Spending, 'model'>): number =>
    calls.reduce((soFar, call) => soFar + (call[field] ?? 0), 0);
  return {
    model: calls.at(-1)?.model,
    modelCalls: sum('modelCalls'),
    inputTokens: sum('inputTokens'),
    outputTokens: sum('outputTokens'),
    cost: calls.some(({ cost }) => cost !== undefined) ? sum('cost') : undefined,
    latencyMs: sum('latencyMs'),
  };
}

async function bounded(task: TaskContext, input: JsonObject): Promise<Pick<DecisionData, 'input' | 'inputRef'>> {
  if (JSON.stringify(input).length <= inputChars) return { input };
  return { input: abridged(input, 3) as JsonObject, inputRef: await task.store.artifacts.put(task.record.root, input) };
}

function abridged(value: Json, levels: number): Json {
  if (levels === 0 || typeof value === 'string') return clip(asText(value), 200);
  if (Array.isArray(value)) return value.slice(0, 20).map((item) => abridged(item, levels - 1));
  if (!isObject(value)) return value;
  const fields = Object.entries(value).slice(0, 20);
  return Object.fromEntries(fields.map(([key, field]) => [key, abridged(field, levels - 1)]));
}
