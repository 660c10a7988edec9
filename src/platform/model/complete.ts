import { clip } from '../../core/json.js';
import { digest } from '../digest.js';
import { kindOf } from '../media-types.js';
import { earlierCalls, withUniqueIds } from './call-ids.js';
import type { ModelConfig } from './config.js';
import { dialectOf, downgradeDialect, rememberDialect } from './dialect.js';
import { endpointOf } from './endpoint.js';
import { explainFailure, ModelFailure, refusalStatuses } from './failure.js';
import { filesIn, replaceFiles, tokensOfFiles } from './files.js';
import type { AssistantMessage, ModelRequest, Reply, ShownFile } from './messages.js';
import { callFieldsKey, type WireReply } from './protocols/protocol.js';
import { protocols } from './protocols/table.js';
import { relayOf } from './relay.js';
import { RequestError } from './request-error.js';
import { thinkingFilter, withoutThinking } from './thinking.js';
import { countTokens } from './tokens.js';
import { mapToolNames, type ToolNames } from './tool-names.js';
import { toWireRequest } from './wire-request.js';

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
  const { post } = await import('./http.js');
  const names = mapToolNames([...(request.tools ?? []), ...earlierCalls(request)].map(({ name }) => name));
  const tried = new Set<string>();
  let dialect = dialectOf(config);
  for (;;) {
    tried.add(digest(dialect));
    const protocol = protocols[dialect.api];
    const sent = toWireRequest(config, request, dialect, names);
    const reader = protocol.reader();
    const visible = thinkingFilter();
    try {
      await post(config, { path: protocol.path, body: protocol.body(sent), signal }, (part) => {
        const text = visible(reader.add(part));
        if (text) request.onText?.(text);
      });
      const reply = reader.finish();
      if (tried.size > 1) rememberDialect(config, dialect);
      return toReply(config, request, reply, names);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      const failure = explainFailure(error, endpointOf(config), sent.tools.length > 0, files.length > 0);
      const schemaDigest = digest(request.schema?.schema);
      if (!finalCodes.includes(failure.code))
        dialect = { ...dialect, ...downgradeDialect({ config, dialect, sent, schemaDigest, error }) };
      if (!tried.has(digest(dialect))) continue;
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

function keepingFiles(request: ModelRequest, isKept: (file: ShownFile) => boolean): ModelRequest {
  return { ...request, messages: replaceFiles(request.messages, (file) => (isKept(file) ? file : undefined)) };
}

function countInput({ messages, tools, schema }: ModelRequest): number {
  const words = messages.map((message) => ({ ...message, files: undefined }));
  return countTokens(JSON.stringify([words, tools, schema])) + tokensOfFiles(filesIn(messages));
}

function toReply(config: ModelConfig, request: ModelRequest, wire: WireReply, names: ToolNames): Reply {
  if (wire.refusal || wire.finishReason === 'content_filter') {
    const why = clip(wire.refusal, 400) || "the provider's content filter";
    throw new ModelFailure(
      'model_refused',
      `${endpointOf(config).label} declined to answer (${why}). Reword the task.`,
    );
  }
  const finishReason = /^(max_tokens|model_length)$/i.test(wire.finishReason ?? '') ? 'length' : wire.finishReason;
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

  // No request is free, so a count of zero is a count that the server left out.
  const input = wire.usage.input || countInput(request);
  const written = [wire.text, ...calls.flatMap((call) => [call.name, call.arguments]), ...Object.values(wire.provider)];
  const isCounted = wire.usage.output !== undefined && (wire.usage.output > 0 || Boolean(wire.usage.input));
  const output = isCounted ? Number(wire.usage.output) : countTokens(written.join(''));
  return { message, text, finishReason, usage: { input, output } };
}
