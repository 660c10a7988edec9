import { isObject, type JsonObject } from '../../core/json.js';
import type { JsonSchema } from '../schemas/schema.js';
import type { ModelConfig } from './config.js';
import type { Part } from './http.js';
import type { Message, ToolCall, ToolOffer } from './messages.js';

/** A request that is fitted to its server, but not yet in either API's shape. */
export interface WireRequest {
  messages: Message[];
  tools: ToolOffer[];
  format?: { type: 'json_object' } | { type: 'json_schema'; name: string; schema: JsonSchema; strict: boolean };
  maxOutputTokens?: number;
  capField: 'max_tokens' | 'max_completion_tokens';
  stream: boolean;
  streamOptions: boolean;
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
  usage: { input?: number; output?: number };
}

export interface ReplyReader {
  /** Returns the text that the part adds. */
  add(part: Part): string;
  /** Throws where the parts make no whole reply. */
  finish(): WireReply;
}

export interface Protocol {
  path: string;
  body(config: ModelConfig, request: WireRequest): object;
  reader(): ReplyReader;
}

/** Keys of a message's `provider` that are not fields of the message itself. */
export const callFieldsKey = 'tool_calls';
export const responseItemsKey = 'response_items';

export const objectsIn = (value: unknown): Record<string, unknown>[] =>
  Array.isArray(value) ? value.filter(isObject) : [];
export const objectIn = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});
export const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');
export const countIn = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isSafeInteger(value) && value >= 0 ? value : undefined;
