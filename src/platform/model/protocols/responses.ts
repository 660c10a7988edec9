import type OpenAI from 'openai';
import type { Json } from '../../../core/json.js';
import { errorInReply, RequestError } from '../failure.js';
import { contentOf, dataUrlOf, type Message, type PartWriter } from '../messages.js';
import {
  addReasoning,
  breakpoint,
  countIn,
  objectIn,
  objectsIn,
  type Protocol,
  type Received,
  type ReplyReader,
  stateKeys,
  textIn,
  type WireReply,
  type WireRequest,
} from './protocol.js';

type Item = Record<string, unknown>;

/** The Responses API, with no state on the server: reasoning comes back encrypted and is sent again. */
export const responses: Protocol = {
  send: (client, request, options) =>
    client.responses.create(toBody(request) as OpenAI.Responses.ResponseCreateParams, options),
  reader,
  requiredBy: /v1\/responses|responses api/i,
};

function toBody(request: WireRequest): object {
  const { model, temperature, messages, tools, format, maxOutputTokens, stream } = request;
  // The user's fields may be written for Chat Completions, since the server can send a request here.
  const { reasoning_effort: effort, verbosity, max_tokens, max_completion_tokens, text, ...extra } = request.extra;
  return {
    model,
    input: messages.flatMap((one, at) => toItems(one, request.takesBreakpoint && request.cacheMarks.includes(at))),
    store: false,
    include: request.encryptedReasoning ? ['reasoning.encrypted_content'] : undefined,
    // Here tools are strict unless they say otherwise, and most schemas can't be.
    tools: tools.length > 0 ? tools.map((tool) => ({ type: 'function', ...tool, strict: false })) : undefined,
    text: format || verbosity || text ? { format, verbosity, ...objectIn(text) } : undefined,
    temperature,
    max_output_tokens: max_completion_tokens ?? max_tokens ?? maxOutputTokens,
    ...(stream && { stream }),
    ...extra,
    ...(effort && { reasoning: { effort, ...objectIn(extra.reasoning) } }),
  };
}

const parts: PartWriter = {
  text: (text) => ({ type: 'input_text', text }),
  file: (file, filename) =>
    filename
      ? { type: 'input_file', filename, file_data: dataUrlOf(file) }
      : { type: 'input_image', image_url: dataUrlOf(file), detail: 'auto' },
};

const isCommentary = (item: Item): boolean => item.phase === 'commentary';
const isAnswer = (item: Item): boolean => item.phase === 'final_answer';
const joined = (items: Item[], field: string): string =>
  items.flatMap((item) => objectsIn(item.content).map((part) => textIn(part[field]))).join('');

function toItems(message: Message, isMarked: boolean): object[] {
  if (message.role === 'tool') {
    return [{ type: 'function_call_output', call_id: message.callId, output: message.content }];
  }
  if (message.role === 'user') return [{ role: 'user', content: contentOf(message, parts) }];
  if (message.role !== 'assistant') {
    const { role, content } = message;
    return [{ role, content: isMarked ? [{ ...parts.text(content), ...breakpoint }] : content }];
  }
  const calls = (message.toolCalls ?? []).map(({ id, ...call }) => ({ type: 'function_call', call_id: id, ...call }));
  const kept = objectsIn(message.provider?.[stateKeys.responses]);
  const answer = message.content ? [{ role: 'assistant', content: message.content, ...kept.find(isAnswer) }] : [];
  const items = [...answer, ...calls];
  // Reasoning that nothing follows is refused.
  return items.length > 0 ? [...kept.filter((item) => !isAnswer(item)), ...items] : [];
}

function reader(received: Received): ReplyReader {
  let response: Record<string, unknown> | undefined;
  const streamedItems: unknown[] = [];
  let inCommentary = false;
  return {
    add(part) {
      if (part.kind === 'done') return '';
      const { data } = part;
      if (part.kind === 'body') response = data;
      else if (data.type === 'error') throw errorInReply(data);
      else if (data.type === 'response.output_item.added') inCommentary = isCommentary(objectIn(data.item));
      else if (data.type === 'response.output_item.done') streamedItems.push(data.item);
      else if (/^response\.(completed|incomplete|failed)$/.test(textIn(data.type)))
        response = { status: textIn(data.type).slice('response.'.length), ...objectIn(data.response) };
      received.written += textIn(data.delta);
      if (response) received.usage = readUsage(response);
      return data.type === 'response.output_text.delta' && !inCommentary ? textIn(data.delta) : '';
    },
    finish() {
      if (!response) throw new RequestError('broken', 'the stream ended early');
      if (response.error || response.status === 'failed') throw errorInReply(response.error ?? 'generation failed');
      if (!Array.isArray(response.output)) throw new RequestError('not_a_model', 'the reply has no output');
      return toReply(response, objectsIn(response.output.length > 0 ? response.output : streamedItems));
    },
  };
}

/** What the next request repeats of an item. The answer's own text is in the message, where it is masked. */
function toKeptItems(item: Item): Item[] {
  if (item.type === 'reasoning') return [item];
  if (isCommentary(item)) return [{ role: 'assistant', content: joined([item], 'text'), phase: item.phase }];
  return isAnswer(item) ? [{ phase: item.phase }] : [];
}

function toReply(response: Item, items: Item[]): WireReply {
  const ofType = (type: string): Item[] => items.filter((item) => item.type === type);
  const answers = ofType('message').filter((item) => !isCommentary(item));
  const kept = items.flatMap(toKeptItems) as Json[];
  const calls = ofType('function_call').map((item) => ({
    id: textIn(item.call_id),
    name: textIn(item.name),
    arguments: textIn(item.arguments),
  }));
  return {
    text: joined(answers, 'text'),
    refusal: joined(ofType('message'), 'refusal'),
    calls,
    provider: kept.length > 0 ? { [stateKeys.responses]: kept } : {},
    finishReason: earlyEndOf(response) ?? (calls.length > 0 ? 'tool_calls' : 'stop'),
    usage: readUsage(response),
  };
}

function earlyEndOf({ status, incomplete_details: details }: Item): string | undefined {
  if (status === 'incomplete') return textIn(objectIn(details).reason) || 'length';
  return status && status !== 'completed' ? String(status) : undefined;
}

function readUsage(response: Item): WireReply['usage'] {
  const usage = objectIn(response.usage);
  const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = objectIn(usage.input_tokens_details);
  const counts = {
    input: countIn(usage.input_tokens),
    output: countIn(usage.output_tokens),
    cacheRead: countIn(cacheRead),
    cacheWrite: countIn(cacheWrite),
  };
  return addReasoning(counts, usage.total_tokens, objectIn(usage.output_tokens_details).reasoning_tokens);
}
