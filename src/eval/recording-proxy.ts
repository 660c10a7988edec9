import { type Reason, YnuoError } from '../core/errors.js';
import { complete } from '../platform/model/complete.js';
import { type ModelConfig, withFallbacks } from '../platform/model/config.js';
import { embed } from '../platform/model/embeddings.js';
import { withRelay } from '../platform/model/endpoint.js';
import type { ModelRequest, Reply } from '../platform/model/messages.js';
import type { Redactor } from '../platform/redaction/redactor.js';
import { maskReply } from '../runtime/model-masking.js';
import { type EmbeddingCache, isModelOutage, type ModelProxy } from './model-proxy.js';
import { type Exchange, modelSettings, type RecordedCase } from './recording.js';
import { keyOf, type RequestKey, withMarkers } from './request-key.js';

interface Captured {
  model: string;
  key: RequestKey;
  outcome: Reply | Reason;
}

/** Passes requests on to the real models, and keeps what came back. */
export class RecordingProxy implements ModelProxy {
  readonly modelsUsed = new Set<string>();
  readonly models: RecordedCase['models'] = {};
  /** Keys and header values, which a redactor knows nothing of unless they come from the environment. */
  readonly credentials = new Set<string>();
  private captured: Captured[] = [];

  constructor(private readonly vectors: EmbeddingCache) {}

  model(roleKey: string, real: () => ModelConfig | undefined): ModelConfig | undefined {
    const first = real();
    if (!first) return undefined;
    this.models[roleKey] = modelSettings.parse(first);
    return withFallbacks(first).reduceRight<ModelConfig | undefined>((fallback, config) => {
      for (const value of [config.apiKey, ...Object.values(config.headers ?? {})]) {
        if (typeof value === 'string') this.credentials.add(value.replace(/^(Bearer|Basic) /i, ''));
      }
      return withRelay(
        { ...config, fallback },
        {
          complete: (request, signal) => this.complete(config, request, signal),
          embed: (texts, signal) => this.embed(config, texts, signal),
        },
      );
    }, undefined);
  }

  outage(): string | undefined {
    return this.captured.flatMap(({ outcome }) =>
      'code' in outcome && isModelOutage(outcome.code) ? outcome.message : [],
    )[0];
  }

  /** The exchanges, masked as the task itself saw them. */
  async exchanges(redactor: Redactor): Promise<Exchange[]> {
    const exchanges: Exchange[] = [];
    for (const { model, key, outcome } of this.captured) {
      const kept = 'code' in outcome ? await redactor.mask(outcome) : toRecord(await maskReply(redactor, outcome), key);
      exchanges.push({ model, exact: key.exact, request: key.parts.join(' '), outcome: kept });
    }
    return exchanges;
  }

  private async complete(config: ModelConfig, request: ModelRequest, signal?: AbortSignal): Promise<Reply> {
    const key = keyOf(request);
    // A retry or a fallback takes the place of the failure before it.
    const keep = (outcome: Captured['outcome']): void => {
      this.captured = this.captured.filter((each) => each.key.exact !== key.exact || !('code' in each.outcome));
      this.captured.push({ model: config.name, key, outcome });
    };
    try {
      const reply = await complete(config, request, signal);
      this.modelsUsed.add(config.name);
      keep(reply);
      return reply;
    } catch (error) {
      if (error instanceof YnuoError) keep({ code: error.code, message: error.message });
      throw error;
    }
  }

  private async embed(config: ModelConfig, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
    const missing = texts.filter((text) => !this.vectors.get(config.name, text));
    const made = await embed(config, missing, signal);
    for (const [at, text] of missing.entries()) this.vectors.set(config.name, text, made[at] as Float32Array);
    return texts.map((text) => this.vectors.get(config.name, text) as Float32Array);
  }
}

/** Without the provider's own fields, which no redactor reads and no replay needs. */
function toRecord({ text, message, finishReason, usage, cache }: Reply, { values }: RequestKey): Exchange['outcome'] {
  const toolCalls = message.toolCalls?.map((call) => ({ ...call, arguments: withMarkers(call.arguments, values) }));
  return { text: withMarkers(text, values), toolCalls, finishReason, usage, cache };
}
