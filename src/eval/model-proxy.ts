import { type Reason, YnuoError } from '../core/errors.js';
import { quote } from '../core/suggest.js';
import { digest } from '../platform/digest.js';
import { complete } from '../platform/model/complete.js';
import { type ModelConfig, withFallbacks } from '../platform/model/config.js';
import { embed } from '../platform/model/embeddings.js';
import { withRelay } from '../platform/model/endpoint.js';
import type { ModelRequest, Reply } from '../platform/model/messages.js';
import type { Redactor } from '../platform/redaction/redactor.js';
import { maskReply } from '../runtime/models/prepare-messages.js';
import {
  describeDifference,
  type Exchange,
  keyOf,
  modelSettings,
  type RecordedCase,
  type RequestKey,
  withMarkers,
  withoutVolatile,
  withValues,
} from './recording.js';

/** Stands between one run and its models, to record their replies or replay them. */
export interface ModelProxy {
  /** The model for an agent and role, such as `support/planner`. `real` gives the one in the config. */
  model(roleKey: string, real: () => ModelConfig | undefined): ModelConfig | undefined;
  /** The names of the models that replied. */
  readonly modelsUsed: Set<string>;
  /** The error, if a model was unavailable. Such a run says nothing about the agent. */
  outage(): string | undefined;
}

function isModelOutage(code: string): boolean {
  return ['model_auth', 'model_quota', 'model_not_found', 'model_unavailable', 'invalid_model'].includes(code);
}

/** Embeddings, which all runs share: a text's vector is the same in each. */
export class EmbeddingCache {
  constructor(readonly stored: Record<string, string> = {}) {}

  get(model: string, text: string): Float32Array | undefined {
    const stored = this.stored[digest(model, withoutVolatile(text))];
    return stored === undefined ? undefined : new Float32Array(Uint8Array.from(Buffer.from(stored, 'base64')).buffer);
  }

  set(model: string, text: string, { buffer, byteOffset, byteLength }: Float32Array): void {
    this.stored[digest(model, withoutVolatile(text))] = Buffer.from(buffer, byteOffset, byteLength).toString('base64');
  }
}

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
