import { digest } from '../platform/digest.js';
import type { ModelConfig } from '../platform/model/config.js';
import { withoutPassing } from './request-key.js';

/** What stands between one run and its models. */
export interface Tape {
  /** The model for a seat such as `support/planner`. `real` gives the one that the config has there. */
  model(seat: string, real: () => ModelConfig | undefined): ModelConfig | undefined;
  /** The names of the models that replied. */
  readonly heard: Set<string>;
  /** Why the run says nothing of the agent, if a model could not be had. */
  outage(): string | undefined;
}

export function isOutage(code: string): boolean {
  return ['model_auth', 'model_quota', 'model_not_found', 'model_unavailable', 'invalid_model'].includes(code);
}

/** Embeddings, which all runs share: a text's vector is the same in each. */
export class Vectors {
  constructor(readonly stored: Record<string, string> = {}) {}

  get(model: string, text: string): Float32Array | undefined {
    const stored = this.stored[digest(model, withoutPassing(text))];
    return stored === undefined ? undefined : new Float32Array(Uint8Array.from(Buffer.from(stored, 'base64')).buffer);
  }

  set(model: string, text: string, { buffer, byteOffset, byteLength }: Float32Array): void {
    this.stored[digest(model, withoutPassing(text))] = Buffer.from(buffer, byteOffset, byteLength).toString('base64');
  }
}
