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
  /** Every protocol's `stateField` key. These must not be sent as fields of a message. */
  stateKeys: string[];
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

/** One HTTP API for models. To add one, implement this in a file of this folder and list it in table.ts. */
export interface Protocol {
  path: string;
  body(request: WireRequest): object;
  reader(): ReplyReader;
  /** Matches the error with which a server says that the model needs this protocol instead of the default. */
  requiredBy?: RegExp;
  /** The key in a message's `provider` where it keeps state between turns, and the error that refuses that state. */
  stateField?: { key: string; refusedBy: RegExp };
}

/** The key in a message's `provider` that holds the provider's extra fields for each tool call. */
export const callFieldsKey = 'tool_calls';

export const objectsIn = (value: unknown): Record<string, unknown>[] =>
  Array.isArray(value) ? value.filter(isObject) : [];
export const objectIn = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});
export const textIn = (value: unknown): string => (typeof value === 'string' ? value : '');
export const countIn = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isSafeInteger(value) && value >= 0 ? value : undefined;

/** A whole JSON body, one event of a stream, or a stream's `[DONE]`. */
export type Part = { kind: 'body' | 'event'; data: Record<string, unknown> } | { kind: 'done' };
