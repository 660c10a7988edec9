import { clip } from '../../core/json.js';
import { digest } from '../digest.js';
import { kindOf } from '../media-types.js';
import { generate } from './ai-sdk/call.js';
import type { ModelConfig } from './config.js';
import { authorisedEndpoint, endpointOf, relayOf } from './endpoint.js';
import { type Endpoint, explainFailure, ModelFailure, RequestError, refusalStatuses } from './failure.js';
import {
  type AssistantMessage,
  earlierCalls,
  filesIn,
  type ModelRequest,
  type Reply,
  replaceFiles,
  type ShownFile,
  withUniqueIds,
} from './messages.js';
import { callFieldsKey, type Received, type WireReply, type WireRequest } from './protocols/protocol.js';
import { protocols } from './protocols/table.js';
import { thinkingFilter, withoutThinking } from './read-json.js';
import { checkPromptCount, usageOf, usageSoFar } from './usage.js';
import { type Dialect, dialectOf, downgradeDialect, rememberDialect } from './wire/dialect.js';
import { mapToolNames, type ToolNames, toWireRequest } from './wire/request.js';

/** Failures that no change of dialect can fix, whatever features the server's message mentions. */
const finalCodes = ['model_auth', 'model_quota', 'context_too_long', 'unusable_reply', 'model_refused_attachment'];

/**
 * Gets one reply from one model, or throws a `ModelFailure`. It never sends the same request twice: it only
 * rephrases one that the server refused for a feature that it lacks.
 */
export async function complete(config: ModelConfig, asked: ModelRequest, signal?: AbortSignal): Promise<Reply> {
  const relay = relayOf(config);
  if (relay) return relay.complete(asked, signal);
  const isTaken = ({ content }: ShownFile): boolean =>
    config.attachments?.some((kind) => kind === kindOf(content?.mediaType ?? '')) ?? true;
  const request = keepingFiles(asked, isTaken);
  const files = filesIn(request.messages);
  const names = mapToolNames([...(request.tools ?? []), ...earlierCalls(request)].map(({ name }) => name));
  const tried = new Set<string>();
  let dialect = dialectOf(config);
  let sent = toWireRequest(config, request, dialect, names);
  for (;;) {
    const endpoint = await authorisedEndpoint(config);
    const visible = thinkingFilter();
    const onText = (piece: string): void => {
      const text = visible(piece);
      if (text) request.onText?.(text);
    };
    const received: Received = { written: '', usage: {} };
    let reply: WireReply | undefined;
    try {
      reply = await (config.provider
        ? generate(config, sent, received, onText, signal)
        : sendToServer(config, { endpoint, api: dialect.api, sent, signal }, received, onText));
      if (tried.size > 0) rememberDialect(config, dialect);
      return toReply(config, request, reply, names);
    } catch (error) {
      const billed = reply ? usageOf(request, reply) : usageSoFar(request, received);
      if (billed) request.onUnused?.(billed);
      if (!(error instanceof RequestError)) throw error;
      const failure = explainFailure(error, endpoint, sent.tools.length > 0, files.length > 0);
      const schemaDigest = digest(request.schema?.schema);
      const { isUnexplained } = failure;
      tried.add(digest(dialect.api, sent));
      if (!finalCodes.includes(failure.code))
        dialect = { ...dialect, ...downgradeDialect({ config, dialect, sent, schemaDigest, error, isUnexplained }) };
      sent = toWireRequest(config, request, dialect, names);
      if (!tried.has(digest(dialect.api, sent))) continue;
      // Servers word the refusal of a file in too many ways, so any refusal is worth a try without those that can go.
      const isRefusal = [...refusalStatuses, 413].includes(error.status ?? 0);
      if (!isRefusal || !files.some(({ optional }) => optional)) throw failure;
      return complete(
        config,
        keepingFiles(request, ({ optional }) => !optional),
        signal,
      );
    }
  }
}

async function sendToServer(
  config: ModelConfig,
  { endpoint, api, sent, signal }: { endpoint: Endpoint; api: Dialect['api']; sent: WireRequest; signal?: AbortSignal },
  received: Received,
  onText: (text: string) => void,
): Promise<WireReply> {
  const { post } = await import('./wire/http.js');
  const protocol = protocols[api];
  const reader = protocol.reader(received);
  await post(config, { endpoint, signal, send: (client, options) => protocol.send(client, sent, options) }, (part) =>
    onText(reader.add(part)),
  );
  return reader.finish();
}

function keepingFiles(request: ModelRequest, isKept: (file: ShownFile) => boolean): ModelRequest {
  return { ...request, messages: replaceFiles(request.messages, (file) => (isKept(file) ? file : undefined)) };
}

function toReply(config: ModelConfig, request: ModelRequest, wire: WireReply, names: ToolNames): Reply {
  const { label } = endpointOf(config);
  const finishReason = readFinishReason(wire, label);
  const miscounted = checkPromptCount(request, wire.usage, label);
  const calls = withUniqueIds(wire.calls, request);
  const text = withoutThinking(wire.text);
  const message: AssistantMessage = { role: 'assistant', content: text };
  if (calls.length > 0) {
    message.toolCalls = calls.map(({ id, name, arguments: args }) => ({
      id,
      name: names.fromWire(name),
      // No arguments at all are how some servers call a tool that takes none.
      arguments: args.trim() === '' && finishReason !== 'length' ? '{}' : args,
    }));
  }
  const callFields = calls.filter((call) => call.fields).map(({ id, fields }) => ({ ...fields, id }));
  const provider = { ...wire.provider, ...(callFields.length > 0 && { [callFieldsKey]: callFields }) };
  if (Object.keys(provider).length > 0) message.provider = provider;
  if (message.provider || message.toolCalls) message.model = config.name;

  const warnings = {
    ...(miscounted && { miscounted }),
    ...(wire.ignored?.length && { ignored: `${label} did not obey a setting: ${wire.ignored.join('; ')}.` }),
  };
  return {
    message,
    text,
    finishReason,
    ...usageOf(request, wire),
    ...(Object.keys(warnings).length > 0 && { warnings }),
  };
}

const whole = /^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?|tool_calls?|tool_use|function_call)$/i;
const cutOff = /^(length|max_tokens|max_output_tokens|model_length|model_context_window_exceeded)$/i;
const filtered = /^(content_filter(ed)?|safety|sensitive|refusal|recitation|prohibited_content|guardrail_intervened)$/i;

/** Gives 'length' for any reply that reached a limit. Throws unless the reply is known to be that or whole. */
function readFinishReason({ finishReason, refusal }: WireReply, label: string): string | null {
  if (refusal || filtered.test(finishReason ?? '')) {
    const why = clip(refusal, 400) || "the provider's content filter";
    throw new ModelFailure('model_refused', `${label} declined to answer (${why}). Reword the task.`);
  }
  // Some servers never give a reason, and their protocol's reader has then seen the reply's proper end.
  if (finishReason === null || whole.test(finishReason)) return finishReason;
  if (cutOff.test(finishReason)) return 'length';
  const message = `${label} ended its reply for the unknown reason "${clip(finishReason, 100)}", so the reply may not be whole. Try later, or add a fallback model.`;
  throw new ModelFailure('model_unavailable', message, 2);
}
