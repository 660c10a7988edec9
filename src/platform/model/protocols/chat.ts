import type OpenAI from 'openai';
import { asText, isObject, type JsonObject } from '../../../core/json.js';
import { errorInReply, RequestError } from '../failure.js';
import { contentOf, dataUrlOf, type Message, type PartWriter } from '../messages.js';
import {
  addReasoning,
  breakpoint,
  callFieldsKey,
  countIn,
  isStateKey,
  objectIn,
  objectsIn,
  type Part,
  type Protocol,
  type Received,
  type ReplyReader,
  textIn,
  type WireReply,
  type WireRequest,
} from './protocol.js';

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

/** Fields that are read here, or that servers write but refuse to be sent. */
const notReturned = new Set(
  'role content tool_calls function_call refusal annotations audio executed_tools index channel token_id'.split(' '),
);
const callKeys = new Set(['id', 'index', 'type', 'function', 'custom']);

/** Builds a reply from a whole chat completion or from its chunks, which differ only in `message` and `delta`. */
class ChatReader implements ReplyReader {
  private readonly reply: Omit<WireReply, 'provider' | 'usage'> = {
    text: '',
    refusal: '',
    calls: [],
    finishReason: null,
  };
  private readonly fields = new Map<string, unknown>();
  private readonly callAt = new Map<unknown, WireReply['calls'][number]>();
  private hasChoice = false;
  private isWhole = false;

  constructor(private readonly received: Received) {}

  add(part: Part): string {
    this.isWhole ||= part.kind !== 'event';
    if (part.kind === 'done') return '';
    const usage = part.data.usage ?? objectIn(part.data.x_groq).usage;
    if (isObject(usage)) {
      const details = objectIn(usage.prompt_tokens_details);
      const counts = {
        input: countIn(usage.prompt_tokens),
        output: countIn(usage.completion_tokens),
        // The second names are DeepSeek's and LiteLLM's.
        cacheRead: countIn(details.cached_tokens ?? usage.prompt_cache_hit_tokens),
        cacheWrite: countIn(details.cache_write_tokens ?? usage.cache_creation_input_tokens),
      };
      const reasoning = objectIn(usage.completion_tokens_details).reasoning_tokens;
      // Mistral's total has audio that its `prompt_tokens` lack, and that is no reasoning.
      const audio = reasoning ? 0 : (countIn(objectIn(usage.prompt_tokens_details).audio_tokens) ?? 0);
      this.received.usage = addReasoning(counts, (countIn(usage.total_tokens) ?? 0) - audio, reasoning);
    }
    const [choice] = objectsIn(part.data.choices);
    if (!choice) return '';
    if (choice.error || choice.finish_reason === 'error') throw errorInReply(choice.error ?? 'generation failed');
    this.hasChoice = true;
    this.reply.finishReason = asText(choice.finish_reason ?? '') || this.reply.finishReason;

    const message = objectIn(part.kind === 'body' ? choice.message : (choice.delta ?? choice.message));
    for (const call of objectsIn(message.tool_calls)) this.addCall(call, part.kind === 'body');
    for (const [key, value] of ownFields(message, notReturned))
      this.fields.set(key, mergeChunk(this.fields.get(key), value));
    const text = textOf(message.content);
    this.reply.text += text;
    this.received.written += text + textIn(message.reasoning_content ?? message.reasoning);
    this.reply.refusal += textIn(message.refusal);
    return text;
  }

  finish(): WireReply {
    if (!this.isWhole && !this.reply.finishReason) throw new RequestError('broken', 'the stream ended early');
    if (!this.hasChoice) throw new RequestError('not_a_model', 'the reply has no choices');
    return { ...this.reply, usage: this.received.usage, provider: Object.fromEntries(this.fields) as JsonObject };
  }

  private addCall(fragment: Record<string, unknown>, isWhole: boolean): void {
    const id = textIn(fragment.id);
    const { name: rawName, arguments: rawArguments } = objectIn(fragment.function);
    const name = textIn(rawName);
    const args = asText(rawArguments ?? '');
    let call = this.callAt.get(fragment.index);
    // Some servers give every call the same index or none, and some repeat the id and name in every fragment.
    const startsAnother =
      call && name && call.name && ((id && id !== call.id) || name !== call.name || isNextObject(call.arguments, args));
    if (!call || isWhole || startsAnother) {
      call = { id: '', name: '', arguments: '' };
      this.reply.calls.push(call);
      this.callAt.set(fragment.index, call);
    }
    call.id ||= id;
    call.name ||= name;
    call.arguments += args;
    this.received.written += name + args;
    const fields = ownFields(fragment, callKeys);
    if (fields.length > 0) call.fields = { ...call.fields, ...(Object.fromEntries(fields) as JsonObject) };
  }
}

const isNextObject = (before: string, next: string): boolean => next.startsWith('{') && before.endsWith('}');

function ownFields(source: Record<string, unknown>, known: Set<string>): [string, unknown][] {
  return Object.entries(source).filter(([key, value]) => !known.has(key) && value !== null);
}

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return textIn(content);
  return objectsIn(content)
    .map((part) => (part.type === 'text' ? textIn(part.text) : ''))
    .join('');
}

/** Merges the next streamed chunk of a provider's field into what has arrived so far. */
function mergeChunk(before: unknown, next: unknown): unknown {
  if (typeof before === 'string' && typeof next === 'string') return before + next;
  if (isObject(before) && isObject(next)) return { ...before, ...next };
  if (!Array.isArray(before) || !Array.isArray(next)) return next;
  for (const item of next) {
    const last = before.at(-1);
    // A reasoning block arrives in pieces, and its signature only fits the whole.
    if (item?.type === 'reasoning.text' && last?.type === item.type && last.index === item.index) {
      const text = textIn(last.text) + textIn(item.text);
      before[before.length - 1] = { ...last, ...Object.fromEntries(Object.entries(item).filter(([, v]) => v)), text };
    } else {
      before.push(item);
    }
  }
  return before;
}
