import type { Json } from '../../../core/json.js';
import { contentOf, type PartWriter } from '../files.js';
import type { Message } from '../messages.js';
import { errorInReply, RequestError } from '../request-error.js';
import { countIn, objectIn, objectsIn, type Protocol, type ReplyReader, textIn, type WireReply } from './protocol.js';

const responseItemsKey = 'response_items';

/** The Responses API, with no state on the server: reasoning comes back encrypted and is sent again. */
export const responses: Protocol = {
  path: '/responses',
  body: ({ model, temperature, messages, tools, format, maxOutputTokens, stream }) => ({
    model,
    input: messages.flatMap(toItems),
    store: false,
    include: ['reasoning.encrypted_content'],
    // Here tools are strict unless they say otherwise, and most schemas can't be.
    tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', ...tool, strict: false })) : undefined,
    text: format && { format },
    temperature,
    max_output_tokens: maxOutputTokens,
    ...(stream && { stream }),
  }),
  reader,
  requiredBy: /v1\/responses|responses api/i,
  stateField: { key: responseItemsKey, refusedBy: /encrypted|reasoning/i },
};

const parts: PartWriter = {
  text: (text) => ({ type: 'input_text', text }),
  image: (url) => ({ type: 'input_image', image_url: url, detail: 'auto' }),
  pdf: (url, filename) => ({ type: 'input_file', filename, file_data: url }),
};

function toItems(message: Message): object[] {
  if (message.role === 'tool') {
    return [{ type: 'function_call_output', call_id: message.callId, output: message.content }];
  }
  if (message.role === 'user') return [{ role: 'user', content: contentOf(message, parts) }];
  if (message.role !== 'assistant') return [{ role: message.role, content: message.content }];
  const calls = (message.toolCalls ?? []).map(({ id, ...call }) => ({ type: 'function_call', call_id: id, ...call }));
  const items = [...(message.content ? [{ role: 'assistant', content: message.content }] : []), ...calls];
  // Reasoning that nothing follows is refused.
  return items.length > 0 ? [...objectsIn(message.provider?.[responseItemsKey]), ...items] : [];
}

function reader(): ReplyReader {
  let response: Record<string, unknown> | undefined;
  const streamedItems: unknown[] = [];
  return {
    add(part) {
      if (part.kind === 'done') return '';
      const { data } = part;
      if (part.kind === 'body') response = data;
      else if (data.type === 'error') throw errorInReply(data);
      else if (data.type === 'response.output_item.done') streamedItems.push(data.item);
      else if (/^response\.(completed|incomplete|failed)$/.test(textIn(data.type))) response = objectIn(data.response);
      return data.type === 'response.output_text.delta' ? textIn(data.delta) : '';
    },
    finish() {
      if (!response) throw new RequestError('broken', 'the stream ended early');
      if (response.error || response.status === 'failed') throw errorInReply(response.error ?? 'generation failed');
      if (!Array.isArray(response.output)) throw new RequestError('not_a_model', 'the reply has no output');
      return toReply(response, objectsIn(response.output.length > 0 ? response.output : streamedItems));
    },
  };
}

function toReply(response: Record<string, unknown>, items: Record<string, unknown>[]): WireReply {
  const ofType = (type: string): Record<string, unknown>[] => items.filter((item) => item.type === type);
  const content = ofType('message').flatMap((item) => objectsIn(item.content));
  const reasoning = ofType('reasoning') as Json[];
  const calls = ofType('function_call').map((item) => ({
    id: textIn(item.call_id),
    name: textIn(item.name),
    arguments: textIn(item.arguments),
  }));
  const usage = objectIn(response.usage);
  const early = objectIn(response.incomplete_details).reason === 'content_filter' ? 'content_filter' : 'length';
  const regular = calls.length > 0 ? 'tool_calls' : 'stop';
  return {
    text: content.map((part) => textIn(part.text)).join(''),
    refusal: content.map((part) => textIn(part.refusal)).join(''),
    calls,
    provider: reasoning.length > 0 ? { [responseItemsKey]: reasoning } : {},
    finishReason: response.status === 'incomplete' ? early : regular,
    usage: { input: countIn(usage.input_tokens), output: countIn(usage.output_tokens) },
  };
}
