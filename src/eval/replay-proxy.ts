import { YnuoError } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import type { ModelConfig } from '../platform/model/config.js';
import { withRelay } from '../platform/model/endpoint.js';
import type { ModelRequest, Reply } from '../platform/model/messages.js';
import { type EmbeddingCache, isModelOutage, type ModelProxy } from './model-proxy.js';
import type { Exchange, RecordedCase } from './recording.js';
import { describeDifference, keyOf, withValues } from './request-key.js';

/** Answers from one recorded run, in whatever order the requests come. It never reaches a model. */
export class ReplayProxy implements ModelProxy {
  readonly modelsUsed = new Set<string>();
  /** The first request that the recording has no reply for. */
  miss?: string;
  private readonly unused: Set<Exchange>;
  private recordedOutage?: string;

  constructor(
    private readonly recorded: RecordedCase,
    run: number,
    private readonly vectors: EmbeddingCache,
  ) {
    this.unused = new Set(recorded.runs[run]);
  }

  model(roleKey: string, real: () => ModelConfig | undefined): ModelConfig | undefined {
    // A role without a model would get a live one from the environment.
    const name = this.recorded.models[roleKey]?.name ?? real()?.name;
    if (name === undefined) return undefined;
    return withRelay(
      { ...this.recorded.models[roleKey], name },
      {
        complete: async (request) => this.reply(roleKey, request),
        embed: async (texts) =>
          texts.map((text) => this.vectors.get(name, text) ?? this.fail(`no embedding of ${quote(text)}.`)),
      },
    );
  }

  outage(): string | undefined {
    return this.recordedOutage;
  }

  private reply(roleKey: string, request: ModelRequest): Reply {
    const { exact, parts, values } = keyOf(request);
    const unused = [...this.unused];
    const alike = unused.filter((exchange) => exchange.request === parts.join(' '));
    const found = alike.find((exchange) => exchange.exact === exact) ?? alike[0];
    if (!found) {
      const others = unused.map((exchange) => exchange.request.split(' '));
      return this.fail(`no reply to a request of ${roleKey}. ${describeDifference(request, others)}`);
    }
    this.unused.delete(found);
    const { outcome } = found;
    if ('code' in outcome) {
      if (isModelOutage(outcome.code)) this.recordedOutage = outcome.message;
      throw new YnuoError(outcome.code, outcome.message);
    }
    this.modelsUsed.add(found.model);
    const text = withValues(outcome.text, values);
    const toolCalls = outcome.toolCalls?.map((call) => ({ ...call, arguments: withValues(call.arguments, values) }));
    const { finishReason, usage, cache } = outcome;
    return {
      message: { role: 'assistant', content: text, ...(toolCalls && { toolCalls }) },
      text,
      finishReason,
      usage,
      cache,
    };
  }

  private fail(lack: string): never {
    this.miss ??= lack;
    throw new YnuoError('replay_miss', `The recording has ${lack}`);
  }
}
