// Helpers for structured replies. Size limits are sent to the model to stop runaway output, but not validated.
import { z } from 'zod';
import { asText, clip, isObject, type Json, type JsonObject } from '../core/json.js';
import { parseJson, readJson } from '../platform/model/read-json.js';

const maxSentenceChars = 400;
const defaultConfidence = 0.5;

export const sentence = z.string().meta({ maxLength: maxSentenceChars });

export function listOf<Item extends z.ZodType>(item: Item, maxItems: number): z.ZodArray<Item> {
  return z.array(item).meta({ maxItems });
}

/** Why a decision was made. */
export type Rationale = {
  reason: string;
  /** From 0 to 1. A rule's is 1. */
  confidence: number;
};

export function objectFrom(raw: Json | undefined): JsonObject {
  return isObject(raw) ? raw : {};
}

/** Text as it is, nothing as empty text, and anything else as JSON text. */
export function textFrom(raw: Json | undefined): string {
  return raw === undefined || raw === null ? '' : asText(raw);
}

export function sentenceFrom(raw: Json | undefined): string {
  return clip(textFrom(raw).trim(), maxSentenceChars);
}

export function itemsFrom(raw: Json | undefined): Json[] {
  if (Array.isArray(raw)) return raw;
  return textFrom(raw) === '' ? [] : [raw ?? null];
}

export function sentencesFrom(raw: Json | undefined): string[] {
  return itemsFrom(raw).slice(0, 20).map(sentenceFrom).filter(Boolean);
}

/** A missing reason or confidence is not worth another model call. */
export function rationaleFrom({ reason, confidence }: JsonObject): Rationale {
  const stated = Number.parseFloat(textFrom(confidence));
  const share = stated > 1 ? stated / 100 : stated;
  return {
    reason: sentenceFrom(reason) || 'The model gave no reason.',
    confidence: Number.isNaN(share) ? defaultConfidence : Math.min(1, Math.max(0, share)),
  };
}

/** The object that a field holds as JSON text, which is how strict structured output carries free-form values. */
export function parseObject(text: string): JsonObject | undefined {
  if (text.trim() === '') return {};
  const read = readJson(withQuotedReferences(text));
  return read.ok && isObject(read.value) ? read.value : undefined;
}

/** Models write {"n": {{item}}} for a value that is no text, though a reference alone in a string keeps its type. */
export function withQuotedReferences(text: string): string {
  if (parseJson(text) !== undefined) return text;
  return text.replace(/("\s?:\s?|\[|,\s?)(\{\{[^{}"]{1,200}\}\})(?=\s?[,}\]])/g, '$1"$2"');
}
