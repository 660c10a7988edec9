import type { ModelConfig } from './config.js';
import type { ModelRequest, Reply } from './messages.js';

/** Takes a model's requests in place of its server, as an evaluation does to record and replay them. */
interface Relay {
  complete(request: ModelRequest, signal?: AbortSignal): Promise<Reply>;
  embed(texts: string[], signal?: AbortSignal): Promise<Float32Array[]>;
}

// A symbol survives a copy of the config, and is no key that a user could set.
const relayKey = Symbol('relay');

export function relayed(config: ModelConfig, relay: Relay): ModelConfig {
  return Object.assign({ [relayKey]: relay }, config);
}

export function relayOf(config: ModelConfig & { [relayKey]?: Relay }): Relay | undefined {
  return config[relayKey];
}
