import type OpenAI from 'openai';
import { contentOf, dataUrlOf, type PartWriter } from '../files.js';
import type { Message } from '../messages.js';
import { ChatReader } from './chat-reader.js';
import { breakpoint, callFieldsKey, isStateKey, objectsIn, type Protocol, type WireRequest } from './protocol.js';

type ChatMessage = { role: string; content: string | object[] | null; [field: string]: unknown };

/** The Chat Completions API. */
export const chat: Protocol = {
  send: (client, request, options) =>
    client.chat.completions.create(toBody(request) as OpenAI.ChatCompletionCreateParams, options),
  reader: (received) => new ChatReader(received),
};

function toBody(request: WireRequest): object {
  const { model, temperature, messages, tools, format, stream, streamOptions, cacheMarks } = request;
  // The second is Anthropic's, as OpenRouter and LiteLLM take it.
  const mark = request.takesBreakpoint ? breakpoint : { cache_control: { type: 'ephemeral' } };
  return {
    model,
    messages: messages.map(toChatMessage).map((one, at) => (cacheMarks.includes(at) ? marked(one, mark) : one)),
    tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    response_format: format && toResponseFormat(format),
    temperature,
    [request.capField]: request.maxOutputTokens,
    ...(stream && { stream, stream_options: streamOptions ? { include_usage: true } : undefined }),
    ...request.extra,
  };
}

const parts: PartWriter = {
  text: (text) => ({ type: 'text', text }),
  file: (file, filename) =>
    filename
      ? { type: 'file', file: { filename, file_data: dataUrlOf(file) } }
      : { type: 'image_url', image_url: { url: dataUrlOf(file) } },
};

function marked(message: ChatMessage, mark: object): ChatMessage {
  if (!message.content) return message;
  const content = typeof message.content === 'string' ? [parts.text(message.content)] : message.content;
  return { ...message, content: content.with(-1, { ...content.at(-1), ...mark }) };
}

function toResponseFormat({ type, ...schema }: NonNullable<WireRequest['format']>): object {
  return type === 'json_schema' ? { type, json_schema: schema } : { type };
}

function toChatMessage(message: Message): ChatMessage {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.content };
  if (message.role === 'user') return { role: 'user', content: contentOf(message, parts) };
  if (message.role !== 'assistant') return { role: message.role, content: message.content };
  const { [callFieldsKey]: callFields, ...rest } = message.provider ?? {};
  const fields = Object.fromEntries(Object.entries(rest).filter(([key]) => !isStateKey(key)));
  const calls = (message.toolCalls ?? []).map(({ id, name, arguments: args }) => ({
    ...objectsIn(callFields).find((call) => call.id === id),
    id,
    type: 'function',
    function: { name, arguments: args },
  }));
  if (calls.length === 0) return { ...fields, role: 'assistant', content: message.content };
  return { ...fields, role: 'assistant', content: message.content || null, tool_calls: calls };
}
