import type { ModelConfig } from './config.js';
import type { ModelRequest, Reply } from './messages.js';

/** Takes a model's requests in place of its server, as an evaluation does to record and replay them. */
interface Relay {
  complete(request: ModelRequest, signal?: AbortSignal): Promise<Reply>;
  embed(texts: string[], signal?: AbortSignal): Promise<Float32Array[]>;
}

// A symbol key survives a spread of the config, and users cannot set it by accident.
const relayKey = Symbol('relay');

export function withRelay(config: ModelConfig, relay: Relay): ModelConfig {
  return Object.assign({ [relayKey]: relay }, config);
}

export function relayOf(config: ModelConfig & { [relayKey]?: Relay }): Relay | undefined {
  return config[relayKey];
}
