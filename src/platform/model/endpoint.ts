import { randomUUID } from 'node:crypto';
import { YnuoError } from '../../core/errors.js';
import { digest } from '../digest.js';
import { callUser } from '../user-code.js';
import { isBaseUrl, type ModelConfig } from './config.js';
import { type Endpoint, ModelFailure } from './failure.js';
import type { ModelRequest, Reply } from './messages.js';

const openAi = 'https://api.openai.com/v1';

function normaliseUrl(url: string): string {
  const { origin, pathname, search } = new URL(url);
  return origin + pathname.replace(/\/$/, '') + search;
}

/** Without the key where that is a function. */
export function endpointOf(config: ModelConfig): Endpoint {
  if (config.provider) {
    return { baseURL: '', usesEnvironment: false, label: `The model "${config.name}" of ${config.provider.provider}` };
  }
  const fromEnvironment = process.env.OPENAI_BASE_URL?.trim() || openAi;
  const url = config.baseURL ?? fromEnvironment;
  if (!isBaseUrl(url)) {
    throw new YnuoError(
      'invalid_model',
      'OPENAI_BASE_URL must be an http(s) URL with no user or password, such as http://localhost:8080/v1.',
    );
  }
  const baseURL = normaliseUrl(url);
  const usesEnvironment = [fromEnvironment, openAi].filter(isBaseUrl).map(normaliseUrl).includes(baseURL);
  const { origin, pathname } = new URL(baseURL);
  const endpoint = { baseURL, usesEnvironment, label: `The model "${config.name}" at ${origin}${pathname}` };
  if (typeof config.apiKey === 'function') return endpoint;

  const key = (config.apiKey ?? (usesEnvironment ? process.env.OPENAI_API_KEY : undefined))?.trim();
  // A user's own fetch may add the credentials.
  if (!key && baseURL === openAi && !config.fetch) {
    throw new YnuoError(
      'model_auth',
      `${endpoint.label} needs an API key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server.`,
    );
  }
  return withKey(endpoint, key || undefined);
}

/** The endpoint for one request, with a fresh token where the key is a function. */
export async function authorisedEndpoint(config: ModelConfig): Promise<Endpoint> {
  const endpoint = endpointOf(config);
  if (typeof config.apiKey !== 'function') return endpoint;
  const name = `the "apiKey" function of the model "${config.name}"`;
  const token: unknown = await callUser(name, config.apiKey).catch((error: Error) => {
    // Tokens come from a service, which may be back in a moment.
    throw new ModelFailure('model_auth', error.message, 2);
  });
  if (typeof token !== 'string' || !token.trim()) {
    throw new ModelFailure('model_auth', `No token came from ${name}. It must return a string that is not empty.`);
  }
  return withKey(endpoint, token.trim());
}

function withKey(endpoint: Endpoint, apiKey?: string): Endpoint {
  if (apiKey && /[^ -~]/.test(apiKey)) {
    throw new YnuoError(
      'model_auth',
      `${endpoint.label} has an API key with a line break or a non-ASCII character. Copy the key again.`,
    );
  }
  return { ...endpoint, apiKey };
}

const signs = {
  claude: /claude|anthropic/i,
  gemini: /gemini|generativelanguage\.googleapis/i,
  deepseek: /deepseek/i,
  mistral: /(mi[sx]|minis|codes|devs|magis|pix)tral/i,
};

export type Family = keyof typeof signs;

export function hostOf(config: ModelConfig): string {
  return config.provider ? '' : new URL(endpointOf(config).baseURL).hostname;
}

/** Whose rules a request must keep, as far as the names tell. They hold behind a gateway too. */
export function familyOf(config: ModelConfig): Family | undefined {
  const names = config.provider ? [config.provider.modelId, config.provider.provider] : [config.name, hostOf(config)];
  return (Object.keys(signs) as Family[]).find((family) => names.some((name) => signs[family].test(name)));
}

const providerKeys = new WeakMap<object, string>();

/** Names one model of one server, for what is learned about it. An AI SDK model hides its address, so each object is its own. */
export function serverKeyOf(config: ModelConfig): string {
  const { provider, name, api, cache } = config;
  if (provider && !providerKeys.has(provider)) providerKeys.set(provider, randomUUID());
  return digest(provider ? providerKeys.get(provider) : endpointOf(config).baseURL, name, api, cache);
}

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
