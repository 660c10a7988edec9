import { LRUCache } from 'lru-cache';
import { YnuoError } from '../../core/errors.js';
import { embedValues } from './ai-sdk/call.js';
import type { AiSdkEmbeddingModel, ModelConfig } from './config.js';
import { authorisedEndpoint, endpointOf, hostOf, relayOf, serverKeyOf } from './endpoint.js';
import { type Endpoint, explainFailure, RequestError } from './failure.js';
import { wellFormed } from './messages.js';
import { objectsIn } from './protocols/protocol.js';

const maxBatchSize = 64;
const dashScopeBatchSize = 10;
/** The sizes that servers took after they had refused a larger batch. */
const learnedSizes = new LRUCache<string, number>({ max: 1_000, ttl: 3_600_000 });

/** One vector of unit length for each text, so that a dot product is a cosine. */
export async function embed(config: ModelConfig, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
  const relay = relayOf(config);
  if (relay) return relay.embed(texts, signal);
  const vectors: Float32Array[] = [];
  const firstSize = await batchSizeOf(config);
  let size = firstSize;
  while (vectors.length < texts.length) {
    // Servers refuse an empty text.
    const batch = texts.slice(vectors.length, vectors.length + size).map((text) => wellFormed(text) || ' ');
    const endpoint = await authorisedEndpoint(config);
    try {
      const made = config.provider ? embedValues(config, batch, signal) : askServer(config, endpoint, batch, signal);
      vectors.push(...toUnitVectors(config, batch, await made));
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      const failure = explainFailure(error, endpoint, false);
      if (batch.length === 1 || !['model_refused', 'context_too_long'].includes(failure.code)) throw failure;
      size = Math.ceil(batch.length / 2);
    }
  }
  if (size < firstSize) learnedSizes.set(serverKeyOf(config), size);
  return vectors;
}

async function batchSizeOf(config: ModelConfig): Promise<number> {
  const stated = await (config.provider as AiSdkEmbeddingModel | undefined)?.maxEmbeddingsPerCall;
  const usual = hostOf(config).endsWith('.aliyuncs.com') ? dashScopeBatchSize : maxBatchSize;
  return learnedSizes.get(serverKeyOf(config)) ?? Math.min(stated || usual, usual);
}

async function askServer(
  config: ModelConfig,
  endpoint: Endpoint,
  input: string[],
  signal?: AbortSignal,
): Promise<unknown[]> {
  const { post } = await import('./wire/http.js');
  // Not all servers can answer in base64.
  const body = { model: config.name, input, encoding_format: 'float' as const, ...config.body };
  let rows: Record<string, unknown>[] = [];
  await post(
    config,
    { endpoint, signal, send: (client, options) => client.embeddings.create(body, options) },
    (part) => {
      if (part.kind === 'body') rows = objectsIn(part.data.data);
    },
  );
  return rows.toSorted((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0)).map((row) => row.embedding);
}

function toUnitVectors(config: ModelConfig, texts: string[], vectors: unknown[]): Float32Array[] {
  if (vectors.length !== texts.length || !vectors.every(isVector)) {
    throw new YnuoError(
      'unusable_reply',
      `${endpointOf(config).label} did not give one vector for each text. Check that it is an embedding model.`,
    );
  }
  return vectors.map((vector) => {
    const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1;
    return Float32Array.from(vector, (value) => value / length);
  });
}

function isVector(value: unknown): value is number[] {
  return Array.isArray(value) && value.length > 0 && value.every(Number.isFinite);
}
