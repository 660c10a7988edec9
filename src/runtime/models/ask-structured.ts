import { z } from 'zod';
import { YnuoError } from '../../core/errors.js';
import { asText, clip, isObject, type Json, type JsonObject } from '../../core/json.js';
import { parseExactJson } from '../../core/numerals.js';
import type { Message, ModelRequest, Reply } from '../../platform/model/messages.js';
import { readJson } from '../../platform/model/read-json.js';
import { askForJson } from '../../platform/model/wire/request.js';
import { dropOptionalNulls, type JsonSchema, toJsonSchema, validate } from '../../platform/schemas/schema.js';
import { validateMasked } from '../parse-masked.js';
import type { TaskContext } from '../task-context.js';
import { type AskOptions, askModel, type ModelCaller } from './ask-model.js';

export interface StructuredRequest<T> {
  messages: Message[];
  schema: z.ZodType<T> | JsonSchema;
  name: string;
  /** Problems beyond the schema. */
  check?: (value: T) => Promise<string[]>;
  /** How often mistakes go back to the model. Default: 2. */
  repairs?: number;
  /** The schema is the user's, and checks the values behind the placeholders. */
  isAboutRealValues?: boolean;
  /** Reshapes the reply before it is validated. */
  prepare?: (raw: Json) => Json;
  maxOutputTokens?: number;
}

interface RepairedRequest<T> extends Pick<ModelRequest, 'messages' | 'maxOutputTokens'> {
  schema: NonNullable<ModelRequest['schema']>;
  repairs?: number;
  options?: AskOptions;
  read(reply: Reply): Promise<{ value: T } | { problems: string[]; fitsSchema: boolean }>;
}

const maxProblemsShown = 40;

/** Asks for a value of a schema. A reply's mistakes go back to the model a few times. */
export async function askStructured<T>(
  task: TaskContext,
  caller: ModelCaller,
  request: StructuredRequest<T>,
): Promise<T> {
  const { name, messages, repairs, maxOutputTokens } = request;
  const root = objectRoot(toJsonSchema(request.schema, 'input'));
  return askUntilUsable(task, caller, {
    messages,
    repairs,
    maxOutputTokens,
    schema: { name, schema: root.schema },
    async read(reply) {
      const read = readJson(reply.text, { cutOff: reply.finishReason === 'length' });
      return read.ok
        ? validateReply(task, request, root.unwrap(read.value))
        : { problems: [read.problem], fitsSchema: false };
    },
  });
}

/** Asks until `read` accepts a reply, and throws `unusable_reply` once the repairs are used up. */
export async function askUntilUsable<T>(
  task: TaskContext,
  caller: ModelCaller,
  request: RepairedRequest<T>,
): Promise<T> {
  const { schema, repairs = 2, maxOutputTokens, options } = request;
  let { messages } = request;
  for (let round = 0; ; round += 1) {
    const position = round === 0 ? caller.position : `${caller.position}/repair/${round}`;
    const reply = await askModel(task, { ...caller, position }, { messages, schema, maxOutputTokens }, options);
    const validated = await request.read(reply);
    if ('value' in validated) return validated.value;

    const problems = validated.problems.slice(0, maxProblemsShown).map((problem) => `- ${clip(problem, 1_000)}`);
    if (round >= repairs) {
      throw new YnuoError(
        'unusable_reply',
        `The ${caller.role} model gave no usable ${schema.name} in ${round + 1} ${round ? 'tries' : 'try'}. Try a more capable model. Its last mistakes:\n${problems.join('\n')}`,
      );
    }
    // Some servers take a schema and ignore it, so a model that missed it may never have seen it.
    const remedy = validated.fitsSchema ? 'Reply with the whole corrected JSON.' : askForJson(schema.schema);
    messages = [
      ...request.messages,
      { role: 'assistant', content: reply.finishReason === 'length' ? clip(reply.text, 1_000) : reply.text },
      { role: 'user', content: `That reply can't be used:\n${problems.join('\n')}\n${remedy}` },
    ];
  }
}

async function validateReply<T>(
  { redactor }: TaskContext,
  { schema, prepare, check, isAboutRealValues }: StructuredRequest<T>,
  raw: Json,
): Promise<{ value: T } | { problems: string[]; fitsSchema: boolean }> {
  const reply = dropOptionalNulls(schema, prepare ? prepare(raw) : raw);
  const checked = await (isAboutRealValues ? validateMasked(redactor, schema, reply) : validate(schema, reply));
  if (!checked.ok) return { problems: checked.problems, fitsSchema: false };
  const value = checked.value as T;
  const problems = (await check?.(value)) ?? [];
  return problems.length > 0 ? { problems, fitsSchema: true } : { value };
}

/** Structured output must be an object, so any other value is asked for as `{ "value": … }`. */
export function objectRoot(schema: JsonSchema): { schema: JsonSchema; unwrap(reply: Json): Json } {
  if (schema.type === 'object') return { schema, unwrap: (reply) => reply };
  const moved = JSON.stringify(schema).replace(
    /"\$ref":"#(?!\/\$defs\/|\/definitions\/)(?=["/])/g,
    '$&/properties/value',
  );
  const { $schema, $defs, definitions, ...value } = JSON.parse(moved);
  return {
    schema: {
      type: 'object',
      properties: { value },
      required: ['value'],
      additionalProperties: false,
      $defs,
      definitions,
    },
    unwrap: (reply) => (isObject(reply) && Object.keys(reply).join() === 'value' ? (reply.value as Json) : reply),
  };
}

// The fields of structured replies. Size limits are sent to the model to stop runaway output, but not validated.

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
function withQuotedReferences(text: string): string {
  if (parseExactJson(text) !== undefined) return text;
  return text.replace(/("\s?:\s?|\[|,\s?)(\{\{[^{}"]{1,200}\}\})(?=\s?[,}\]])/g, '$1"$2"');
}
