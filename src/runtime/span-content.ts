// Content in the form that OpenTelemetry's conventions for generative AI give it. It must be masked before it is cut.
import { asText, clip, type Json } from '../core/json.js';
import type { Message } from '../platform/model/messages.js';

const maxTextChars = 20_000;

export function valueAttribute(value: Json): string {
  return clip(asText(value), maxTextChars);
}

/** Files, and a provider's own fields such as reasoning, are left out, because they are not masked. */
export function messagesAttribute(messages: Message[], finishReason?: string): string {
  return JSON.stringify(
    messages.map((message) => ({ role: message.role, parts: partsOf(message), finish_reason: finishReason })),
  );
}

function partsOf(message: Message): object[] {
  const content = clip(message.content, maxTextChars);
  if (message.role === 'tool') return [{ type: 'tool_call_response', id: message.callId, response: content }];
  const calls = (message.role === 'assistant' && message.toolCalls) || [];
  return [
    ...(content ? [{ type: 'text', content }] : []),
    ...calls.map(({ id, name, arguments: args }) => ({
      type: 'tool_call',
      id,
      name,
      arguments: clip(args, maxTextChars),
    })),
  ];
}
