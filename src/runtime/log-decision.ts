import type { DecisionData, Spending } from '../core/events.js';
import { asText, clip, isObject, type Json, type JsonObject } from '../core/json.js';
import { instructionsFor, type TaskContext } from './task-context.js';

export interface DecisionInput
  extends Pick<DecisionData, 'role' | 'by' | 'action' | 'reason' | 'confidence' | 'round' | 'unmet'>,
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

const maxTextChars = 1_000;
const maxInputChars = 4_000;

/** Logs a decision with the usage of the model calls that the activity has made since its previous decision. */
export async function logDecision(task: TaskContext, place: Place, decision: DecisionInput): Promise<void> {
  const { role, by, action, confidence, round } = decision;
  const calls = task.unloggedCalls.splice(0);
  // Masked before it is cut, since half of a secret would not be recognised.
  const { thought, input, observation, reason, headline, unmet } = await task.redactor.mask({
    thought: decision.thought ?? (by === 'model' ? (decision.reason ?? '') : ''),
    input: decision.input ?? {},
    observation: decision.observation,
    reason: decision.reason,
    headline: decision.headline ?? action,
    unmet: decision.unmet,
  });
  const data: DecisionData = {
    role,
    by,
    thought: clip(thought, maxTextChars),
    action,
    ...(await inlineOrStored(task, input)),
    observation: typeof observation === 'string' ? clip(observation, maxTextChars) : summariseResult(observation),
    reason: reason ? clip(reason, maxTextChars) : undefined,
    confidence,
    item: place.item,
    round,
    unmet: unmet?.length ? unmet.map(({ goal, why }) => ({ goal, why: clip(why, maxTextChars) })) : undefined,
    version: task.agent.definition.version,
    instructionsRef: by === 'model' ? await storeInstructions(task) : undefined,
    ...total(calls),
  };
  const why = reason || thought;
  await task.log({
    // After a reset, the same position may see another question, and that is another decision.
    key: ['decision', role, place.position, calls.at(-1)?.key].join(':'),
    stepId: place.stepId,
    type: 'decision',
    message: clip(`${role}: ${clip(headline, 200)}${why ? `. ${why}` : ''}`, 600),
    data,
  });
}

/** Logs the usage of an activity that fails permanently after calling a model, so that the log misses no tokens. */
export async function logFailedDecision(task: TaskContext, reason: string): Promise<void> {
  const last = task.unloggedCalls.at(-1);
  if (!last) return;
  const place = { position: 'undecided', stepId: last.stepId };
  await logDecision(task, place, { role: last.role, by: 'rule', action: 'fail', observation: '', reason });
}

/** An artifact is named by its content, so a task and its sub-agents store each text once. */
async function storeInstructions(task: TaskContext): Promise<string | undefined> {
  const instructions = instructionsFor(task);
  return instructions && task.store.artifacts.put(task.record.root, await task.redactor.mask(instructions));
}

function total(calls: Spending[]): Spending {
  const sum = (field: Exclude<keyof Spending, 'model'>): number =>
    calls.reduce((soFar, call) => soFar + (call[field] ?? 0), 0);
  return {
    model: calls.at(-1)?.model,
    modelCalls: sum('modelCalls'),
    inputTokens: sum('inputTokens'),
    cachedInputTokens: sum('cachedInputTokens') || undefined,
    outputTokens: sum('outputTokens'),
    cost: calls.some(({ cost }) => cost !== undefined) ? sum('cost') : undefined,
    latencyMs: sum('latencyMs'),
  };
}

async function inlineOrStored(task: TaskContext, input: JsonObject): Promise<Pick<DecisionData, 'input' | 'inputRef'>> {
  if (JSON.stringify(input).length <= maxInputChars) return { input };
  return { input: abridged(input, 3) as JsonObject, inputRef: await task.store.artifacts.put(task.record.root, input) };
}

function abridged(value: Json, levels: number): Json {
  if (levels === 0 || typeof value === 'string') return clip(asText(value), 200);
  if (Array.isArray(value)) return value.slice(0, 20).map((item) => abridged(item, levels - 1));
  if (!isObject(value)) return value;
  const fields = Object.entries(value).slice(0, 20);
  return Object.fromEntries(fields.map(([key, field]) => [key, abridged(field, levels - 1)]));
}

const maxSummaryChars = 240;

/** A short summary of a result, made without a model. A short result is its own summary. */
export function summariseResult(value: Json): string {
  const text = asText(value);
  if (text.length <= maxSummaryChars) return text;
  if (Array.isArray(value))
    return clip(`list of ${value.length}, first: ${outline(value[0] ?? null)}`, maxSummaryChars);
  return clip(outline(value), maxSummaryChars);
}

/** Lists an object's fields briefly, because the start of its JSON would often show only the first one. */
function outline(value: Json): string {
  if (!isObject(value)) return asText(value);
  const fields = Object.entries(value).slice(0, 40);
  return fields.map(([key, field]) => `${key}: ${briefly(field)}`).join(', ');
}

function briefly(value: Json): string {
  if (Array.isArray(value)) return `list of ${value.length}`;
  return isObject(value) ? '{…}' : clip(String(value), 60);
}
