import type OpenAI from 'openai';
import { isObject, type JsonObject } from '../../../core/json.js';
import type { JsonSchema } from '../../schemas/schema.js';
import type { Message, ToolCall, ToolOffer } from '../messages.js';

/** A request that is adapted to the server's dialect, but not yet in a protocol's format. */
export interface WireRequest {
  model: string;
  temperature?: number;
  messages: Message[];
  tools: ToolOffer[];
  format?: { type: 'json_object' } | { type: 'json_schema'; name: string; schema: JsonSchema; strict: boolean };
  maxOutputTokens?: number;
  capField: 'max_tokens' | 'max_completion_tokens';
  stream: boolean;
  streamOptions: boolean;
  encryptedReasoning: boolean;
  /** The indexes of the messages up to which the prompt is to be cached. */
  cacheMarks: number[];
  /** The marks are OpenAI's, and not Anthropic's. */
  takesBreakpoint: boolean;
  /** The user's own fields for the body. */
  extra: JsonObject;
}

/** A reply as the server gave it. */
export interface WireReply {
  text: string;
  /** The model's reason for declining. */
  refusal: string;
  /** `fields` are the provider's own fields of one call. */
  calls: (ToolCall & { fields?: JsonObject })[];
  provider: JsonObject;
  finishReason: string | null;
  usage: { input?: number; output?: number; cacheRead?: number; cacheWrite?: number };
  /** Why the provider did not obey a setting. */
  ignored?: string[];
}

/** What has arrived of a reply. The provider bills it even if the rest never comes. */
export interface Received {
  /** Text, reasoning and the arguments of calls. */
  written: string;
  usage: WireReply['usage'];
}

export interface ReplyReader {
  /** Returns the text that the part adds. */
  add(part: Part): string;
  /** Throws where the parts make no whole reply. */
  finish(): WireReply;
}

/** One HTTP API for models. To add one, implement this in a file of this folder and list it in table.ts. */
export interface Protocol {
  send(client: OpenAI, request: WireRequest, options: OpenAI.RequestOptions): RawRequest;
  /** The reader keeps `received` up to date. */
  reader(received: Received): ReplyReader;
  /** Matches the error with which a server says that the model needs this protocol instead of the default. */
  requiredBy?: RegExp;
}

/** A request of the `openai` package. Its reply is read raw, because compatible servers stray from the package's types. */
export interface RawRequest {
  asResponse(): Promise<Response>;
}

export const breakpoint = { prompt_cache_breakpoint: { mode: 'explicit' } };

/** The keys in a message's `provider` under which a transport keeps the parts of a reply. They are no fields of a message. */
export const stateKeys = { responses: 'response_items', aiSdk: 'ai_sdk_parts' };
export const isStateKey = (key: string): boolean => Object.values(stateKeys).includes(key);

/** The key in a message's `provider` that holds the provider's extra fields for each tool call. */
export const callFieldsKey = 'tool_calls';

export const objectsIn = (value: unknown): Record<string, unknown>[] =>
  Array.isArray(value) ? value.filter(isObject) : [];
export const objectIn = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});
export const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');
export const countIn = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isSafeInteger(value) && value >= 0 ? value : undefined;

/** xAI and Gemini leave reasoning out of the output, but bill it and count it in the total. */
export function addReasoning(usage: WireReply['usage'], total: unknown, reasoning: unknown): WireReply['usage'] {
  const { input, output, cacheRead = 0, cacheWrite = 0 } = usage;
  if (!input || output === undefined) return usage;
  const surplus = Math.max((countIn(total) ?? 0) - input - output, 0);
  // On other servers, the surplus is cached input.
  const atMost = countIn(reasoning) || (surplus === cacheRead + cacheWrite ? 0 : surplus);
  return { ...usage, output: output + Math.min(surplus, atMost) };
}

/** A whole JSON body, one event of a stream, or a stream's `[DONE]`. */
export type Part = { kind: 'body' | 'event'; data: Record<string, unknown> } | { kind: 'done' };
