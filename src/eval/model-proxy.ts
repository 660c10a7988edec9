import { digest } from '../platform/digest.js';
import type { ModelConfig } from '../platform/model/config.js';
import { withoutVolatile } from './request-key.js';

/** Stands between one run and its models, to record their replies or replay them. */
export interface ModelProxy {
  /** The model for an agent and role, such as `support/planner`. `real` gives the one in the config. */
  model(roleKey: string, real: () => ModelConfig | undefined): ModelConfig | undefined;
  /** The names of the models that replied. */
  readonly modelsUsed: Set<string>;
  /** The error, if a model was unavailable. Such a run says nothing about the agent. */
  outage(): string | undefined;
}

export function isModelOutage(code: string): boolean {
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
