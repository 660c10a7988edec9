import { contentOf, type PartWriter } from '../files.js';
import type { Message } from '../messages.js';
import { ChatReader } from './chat-reader.js';
import { callFieldsKey, objectsIn, type Protocol, type WireRequest } from './protocol.js';

/** The Chat Completions API. */
export const chat: Protocol = {
  path: '/chat/completions',
  body: ({
    model,
    temperature,
    messages,
    tools,
    format,
    maxOutputTokens,
    capField,
    stream,
    streamOptions,
    stateKeys,
  }) => ({
    model,
    messages: messages.map((message) => toChatMessage(message, stateKeys)),
    tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    response_format: format && toResponseFormat(format),
    temperature,
    [capField]: maxOutputTokens,
    ...(stream && { stream, stream_options: streamOptions ? { include_usage: true } : undefined }),
  }),
  reader: () => new ChatReader(),
};

const parts: PartWriter = {
  text: (text) => ({ type: 'text', text }),
  image: (url) => ({ type: 'image_url', image_url: { url } }),
  pdf: (url, filename) => ({ type: 'file', file: { filename, file_data: url } }),
};

function toResponseFormat({ type, ...schema }: NonNullable<WireRequest['format']>): object {
  return type === 'json_schema' ? { type, json_schema: schema } : { type };
}

function toChatMessage(message: Message, stateKeys: string[]): object {
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.content };
  if (message.role === 'user') return { role: 'user', content: contentOf(message, parts) };
  if (message.role !== 'assistant') return { role: message.role, content: message.content };
  const { [callFieldsKey]: callFields, ...rest } = message.provider ?? {};
  const fields = Object.fromEntries(Object.entries(rest).filter(([key]) => !stateKeys.includes(key)));
  const calls = (message.toolCalls ?? []).map(({ id, name, arguments: args }) => ({
    ...objectsIn(callFields).find((call) => call.id === id),
    id,
    type: 'function',
    function: { name, arguments: args },
  }));
  if (calls.length === 0) return { ...fields, role: 'assistant', content: message.content };
  return { ...fields, role: 'assistant', content: message.content || null, tool_calls: calls };
}
