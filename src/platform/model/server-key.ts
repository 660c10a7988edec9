import { randomUUID } from 'node:crypto';
import { digest } from '../digest.js';
import type { ModelConfig } from './config.js';
import { endpointOf } from './endpoint.js';

const providerKeys = new WeakMap<object, string>();

/** Names one model of one server, for what is learned about it. An AI SDK model hides its address, so each object is its own. */
export function serverKeyOf(config: ModelConfig): string {
  const { provider, name, api, cache } = config;
  if (provider && !providerKeys.has(provider)) providerKeys.set(provider, randomUUID());
  return digest(provider ? providerKeys.get(provider) : endpointOf(config).baseURL, name, api, cache);
}
