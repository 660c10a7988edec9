import { YnuoError } from '../../core/errors.js';
import type { ModelConfig } from './config.js';
import { endpointOf } from './endpoint.js';
import { explainFailure } from './failure.js';
import { objectsIn } from './protocols/protocol.js';
import { relayOf } from './relay.js';
import { RequestError } from './request-error.js';

/** Small enough for the servers with the lowest limits on one request. */
const batchSize = 64;

/** One vector of unit length for each text, so that a dot product is a cosine. */
export async function embed(config: ModelConfig, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
  const relay = relayOf(config);
  if (relay) return relay.embed(texts, signal);
  const vectors: Float32Array[] = [];
  try {
    for (let start = 0; start < texts.length; start += batchSize) {
      vectors.push(...(await embedBatch(config, texts.slice(start, start + batchSize), signal)));
    }
  } catch (error) {
    throw error instanceof RequestError ? explainFailure(error, endpointOf(config), false) : error;
  }
  return vectors;
}

async function embedBatch(config: ModelConfig, texts: string[], signal?: AbortSignal): Promise<Float32Array[]> {
  const { post } = await import('./http.js');
  // Servers refuse an empty text, and not all of them can answer in base64.
  const body = { model: config.name, input: texts.map((text) => text || ' '), encoding_format: 'float' };
  let rows: Record<string, unknown>[] = [];
  await post(config, { path: '/embeddings', body, signal }, (part) => {
    if (part.kind === 'body') rows = objectsIn(part.data.data);
  });
  const vectors = rows.toSorted((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0)).map((row) => row.embedding);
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
