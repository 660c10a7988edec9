import type { JsonObject } from '../../core/json.js';
import type { JsonSchema } from '../schemas/schema.js';

export interface ToolCall {
  /** Not empty, and unique in the conversation. */
  id: string;
  name: string;
  /** As the model wrote them, which may not be JSON. */
  arguments: string;
}

export interface AssistantMessage {
  role: 'assistant';
  content: string;
  toolCalls?: ToolCall[];
  /** Reasoning, signatures and the like, which the next request returns unchanged. */
  provider?: JsonObject;
  /** The name of the model that wrote the calls and the provider's fields. */
  model?: string;
}

/** An image or a PDF. */
export interface ShownFile {
  id: string;
  /** An estimate of the room that it takes in the window. */
  tokens: number;
  /** It is left out where the server refuses the request with it. */
  optional?: boolean;
  /** With `data` as base64. It is added last, so that no stored question holds it. */
  content?: { mediaType: string; data: string };
}

export interface UserMessage {
  role: 'user';
  content: string;
  files?: ShownFile[];
}

export type Message =
  | { role: 'system'; content: string }
  | UserMessage
  | AssistantMessage
  | { role: 'tool'; callId: string; content: string };

export interface ToolOffer {
  name: string;
  description: string;
  parameters: JsonSchema;
}

export interface ModelRequest {
  messages: Message[];
  tools?: ToolOffer[];
  schema?: { name: string; schema: JsonSchema };
  maxOutputTokens?: number;
  /** Called with each piece of the reply's text as it arrives. */
  onText?(text: string): void;
  /** Called with what the provider bills for a reply that was stopped, broke off or can't be used. */
  onUnused?(billed: Billed): void;
}

export type Billed = Pick<Reply, 'usage' | 'cache'>;

export interface Reply {
  message: AssistantMessage;
  /** Without reasoning or think tags. */
  text: string;
  /** 'length' for a reply that was cut off. */
  finishReason: string | null;
  usage: { input: number; output: number };
  /** The parts of `usage.input` that were read from the provider's cache, and written to it. */
  cache?: { read: number; written: number };
  /** What the task's log should say about the request, by the kind of problem. */
  warnings?: Record<string, string>;
}
