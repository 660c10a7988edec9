import OpenAI, { type ClientOptions } from 'openai';
import { Agent, type Dispatcher, ProxyAgent, fetch as undiciFetch } from 'undici';
import type { ModelConfig } from './config.js';
import { maxTimerMs } from './deadline.js';
import type { Endpoint } from './failure.js';

type Fetch = NonNullable<ModelConfig['fetch']>;

const direct = new Agent();
const proxies = new Map<string, Dispatcher>();

export function defaultFetch(proxy?: URL): Fetch {
  const uri = proxy?.href;
  if (uri && !proxies.has(uri)) proxies.set(uri, new ProxyAgent({ uri, proxyTunnel: false }));
  const dispatcher = uri ? proxies.get(uri) : direct;
  return (url, init) => undiciFetch(url, { ...(init as object), dispatcher }) as unknown as Promise<Response>;
}

export function createClient(config: ModelConfig, endpoint: Endpoint, fetch: Fetch): OpenAI {
  const { origin, pathname, searchParams } = new URL(endpoint.baseURL);
  const { apiKey, usesEnvironment } = endpoint;
  // Azure's versioned API reads a bearer as an Entra token, and a key from a header of its own.
  const isAzureKey =
    searchParams.has('api-version') && typeof config.apiKey !== 'function' && !apiKey?.startsWith('eyJ');
  const headers = [
    // These are meant for the environment's server, and may hold its credentials. Null removes a header.
    ...(usesEnvironment ? [] : environmentHeaders().map((name) => [name, null])),
    ...(apiKey && usesEnvironment ? [] : [['authorization', apiKey ? `Bearer ${apiKey}` : null]]),
    ...(apiKey && isAzureKey ? [['api-key', apiKey]] : []),
    ...Object.entries(config.headers ?? {}),
  ];
  return new OpenAI({
    baseURL: origin + pathname,
    defaultQuery: Object.fromEntries(searchParams),
    apiKey: apiKey ?? 'none',
    adminAPIKey: null,
    ...(!usesEnvironment && { organization: null, project: null }),
    defaultHeaders: Object.fromEntries(headers.map(([name, value]) => [name?.toLowerCase(), value])),
    fetch: fetch as ClientOptions['fetch'],
    // Temporal retries. The package's timeout ends with the headers, and would let a body stall for ever.
    maxRetries: 0,
    timeout: maxTimerMs,
  });
}

function environmentHeaders(): string[] {
  return [...(process.env.OPENAI_CUSTOM_HEADERS ?? '').matchAll(/^\s*([^:\s]+)\s*:/gm)].map(([, name]) => String(name));
}
