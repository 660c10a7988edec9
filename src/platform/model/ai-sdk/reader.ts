import { asText, isObject, type JsonObject, toJson } from '../../../core/json.js';
import { ceilings } from '../../../core/limits.js';
import type { AiSdkLanguageModel } from '../config.js';
import { errorInReply, RequestError } from '../failure.js';
import {
  addReasoning,
  countIn,
  objectIn,
  objectsIn,
  type Received,
  stateKeys,
  textIn,
  type WireReply,
} from '../protocols/protocol.js';

type Fields = Record<string, unknown>;

/** What is kept of a part for the next request. The answer and the calls are in the message, where they are masked. */
export type KeptPart = {
  type: string;
  /** Of reasoning or commentary. */
  text?: string;
  /** Of a piece of the answer. */
  length?: number;
  providerOptions?: JsonObject;
};

/** Puts a stream's parts together, in the shape of the result of `doGenerate`. */
export async function readStream(
  stream: AsyncIterable<Fields>,
  model: AiSdkLanguageModel,
  received: Received,
  onText: (text: string) => void,
): Promise<Fields> {
  const content: Fields[] = [];
  const open = new Map<string, Fields>();
  let warnings: unknown;
  let finish: Fields | undefined;
  let size = 0;
  for await (const part of stream) {
    if (part.type === 'error') throw part.error;
    if (part.type === 'stream-start') warnings = part.warnings;
    if (part.type === 'finish') {
      finish = part;
      received.usage = readUsage(part, model);
    }
    received.written += textIn(part.delta);
    if (part.type === 'tool-call') content.push(part);
    const [, type, stage] = /^(text|reasoning)-(start|delta|end)$/.exec(textIn(part.type)) ?? [];
    if (!type) continue;

    const key = `${type}:${part.id}`;
    let block = open.get(key);
    if (!block || stage === 'start') {
      block = { type, text: '' };
      open.set(key, block);
      content.push(block);
    }
    const delta = textIn(part.delta);
    size += delta.length;
    if (size > ceilings.resultBytes) throw new RequestError('not_a_model', 'the reply is over 64 MB');
    block.text += delta;
    block.providerMetadata = mergeMetadata(block.providerMetadata, part.providerMetadata);
    if (isAnswer(block)) onText(delta);
  }
  // Some providers end a stream that broke off with a finish that has no reason.
  const reason = finish?.finishReason ?? 'unknown';
  const { unified = reason, raw } = objectIn(reason);
  if (unified === 'unknown' || unified === 'interrupted' || (unified === 'other' && !raw)) {
    throw new RequestError('broken', 'the stream ended early');
  }
  return { ...finish, content, warnings };
}

export function readResult(result: Fields, model: AiSdkLanguageModel): WireReply {
  const { unified = result.finishReason, raw } = objectIn(result.finishReason);
  if (unified === 'error') throw errorInReply(raw ?? 'generation failed');
  if (!Array.isArray(result.content)) throw new RequestError('not_a_model', 'the reply has no content');
  const parts = objectsIn(result.content).filter(
    ({ type, providerExecuted }) => ['text', 'reasoning', 'tool-call'].includes(textIn(type)) && !providerExecuted,
  );
  const kept = parts.map(toKeptPart);
  // Anthropic's package takes a paused turn for a finished one.
  const isUnmapped = unified === 'other' || raw === 'pause_turn';
  const hasState = kept.some(({ text, providerOptions }) => text !== undefined || providerOptions);
  return {
    text: parts.map((part) => (isAnswer(part) ? textIn(part.text) : '')).join(''),
    refusal: '',
    calls: parts
      .filter(({ type }) => type === 'tool-call')
      .map((call) => ({
        id: textIn(call.toolCallId),
        name: textIn(call.toolName),
        arguments: asText(call.input ?? ''),
      })),
    provider: hasState ? { [stateKeys.aiSdk]: toJson(kept) } : {},
    finishReason: (isUnmapped ? textIn(raw) : textIn(unified).replace('-', '_')) || 'unknown',
    usage: readUsage(result, model),
    ignored: objectsIn(result.warnings).flatMap(({ type, feature, setting, details }) =>
      textIn(type).startsWith('unsupported') && (feature ?? setting) === 'temperature'
        ? textIn(details) || 'temperature is not supported'
        : [],
    ),
  };
}

function toKeptPart(part: Fields): KeptPart {
  const type = textIn(part.type);
  const kept = { type, providerOptions: part.providerMetadata as JsonObject | undefined };
  if (type === 'tool-call') return kept;
  return isAnswer(part) ? { ...kept, length: textIn(part.text).length } : { ...kept, text: textIn(part.text) };
}

function isAnswer({ type, providerMetadata }: Fields): boolean {
  const isCommentary = Object.values(objectIn(providerMetadata)).some((own) => objectIn(own).phase === 'commentary');
  return type === 'text' && !isCommentary;
}

/** A signature may come with any piece of its block. */
function mergeMetadata(before: unknown, next: unknown): unknown {
  if (!isObject(next)) return before;
  const merged = { ...objectIn(before) };
  for (const [name, fields] of Object.entries(next)) merged[name] = { ...objectIn(merged[name]), ...objectIn(fields) };
  return merged;
}

/** `input` includes the cached tokens and `output` the reasoning, however the provider counts. */
export function readUsage(result: Record<string, unknown>, model: AiSdkLanguageModel): WireReply['usage'] {
  const usage = objectIn(result.usage);
  if (model.specificationVersion !== 'v2') {
    const { total, cacheRead, cacheWrite } = objectIn(usage.inputTokens);
    const { total: output, reasoning } = objectIn(usage.outputTokens);
    const cached = { cacheRead: countIn(cacheRead), cacheWrite: countIn(cacheWrite) };
    const counts = { input: countIn(total), output: countIn(output), ...cached };
    return addReasoning(counts, objectIn(usage.raw).total_tokens, reasoning);
  }

  // Version 2 passes on each provider's own counts.
  const { anthropic, bedrock } = objectIn(result.providerMetadata);
  const input = countIn(usage.inputTokens);
  const output = countIn(usage.outputTokens);
  const cacheRead = countIn(usage.cachedInputTokens) ?? 0;
  if (anthropic || bedrock || /anthropic|bedrock/.test(model.provider)) {
    const written =
      objectIn(anthropic).cacheCreationInputTokens ?? objectIn(objectIn(bedrock).usage).cacheWriteInputTokens;
    const cacheWrite = countIn(written) ?? 0;
    return { input: (input ?? 0) + cacheRead + cacheWrite, output, cacheRead, cacheWrite };
  }
  const uncounted = model.provider.startsWith('google') ? (countIn(usage.reasoningTokens) ?? 0) : 0;
  const counts = { input, output: output === undefined ? undefined : output + uncounted, cacheRead };
  return addReasoning(counts, usage.totalTokens, usage.reasoningTokens);
}
