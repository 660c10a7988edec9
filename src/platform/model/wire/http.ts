import { createParser } from 'eventsource-parser';
import type { ClientOptions } from 'openai';
import OpenAI from 'openai';
import { Agent, type Dispatcher, ProxyAgent, fetch as undiciFetch } from 'undici';
import { isObject } from '../../../core/json.js';
import { ceilings } from '../../../core/limits.js';
import { parseExactJson } from '../../../core/numerals.js';
import { proxyFor } from '../../web/proxy.js';
import type { ModelConfig } from '../config.js';
import { type Endpoint, errorInReply, networkError, RequestError, refusalOf } from '../failure.js';
import type { Part, RawRequest } from '../protocols/protocol.js';
import { maxTimerMs, withDeadline } from './deadline.js';

interface HttpRequest {
  endpoint: Endpoint;
  send(client: OpenAI, options: OpenAI.RequestOptions): RawRequest;
  signal?: AbortSignal;
}

/** Sends one request and hands over its reply part by part. Throws a `RequestError`, or the signal's reason. */
export function post(
  config: ModelConfig,
  { endpoint, send, signal }: HttpRequest,
  onPart: (part: Part) => void,
): Promise<void> {
  const proxy = config.fetch ? undefined : proxyFor(new URL(endpoint.baseURL));
  const fetch = config.fetch ?? defaultFetch(proxy);
  // The package keeps only the `error` key of a refusal, which not every server has, and drops the cause of a timeout.
  let failure: unknown;
  const client = createClient(config, endpoint, async (url, init) => {
    try {
      const response = await fetch(url, init);
      if (response.ok) return response;
      throw refusalOf(await response.text(), response.status, response.headers);
    } catch (error) {
      failure = error;
      throw error;
    }
  });
  return withDeadline(config, signal, async (either) => {
    try {
      await readParts(await send(client, { signal: either }).asResponse(), (part) => {
        either.throwIfAborted();
        onPart(part);
      });
    } catch (thrown) {
      const error = failure ?? thrown;
      throw error instanceof RequestError ? error : networkError(error, proxy);
    }
  });
}

/** Tells JSON from an event stream by the first character, because servers ignore `stream` and mislabel bodies. */
async function readParts(response: Response, onPart: (part: Part) => void): Promise<void> {
  let hasEvents = false;
  let isDone = false;
  const events = createParser({
    onEvent({ event, data }) {
      if (isDone || data.trim() === '' || event === 'ping') return;
      hasEvents = true;
      isDone = data.startsWith('[DONE]');
      if (event === 'error') throw errorInReply(errorOf(parseExactJson(data)) ?? parseExactJson(data) ?? data);
      onPart(isDone ? { kind: 'done' } : { kind: 'event', data: readObject(data) });
    },
  });

  let start = '';
  let json = '';
  let size = 0;
  const decoder = new TextDecoder();
  for await (const bytes of response.body ?? []) {
    const text = decoder.decode(bytes, { stream: true });
    size += text.length;
    if (size > ceilings.resultBytes) throw new RequestError('not_a_model', 'the reply is over 64 MB');
    start ||= text.trimStart().slice(0, 100);
    if (start.startsWith('{')) json += text;
    else events.feed(text);
    if (isDone) return;
  }
  if (json) return onPart({ kind: 'body', data: readObject(json) });
  events.feed('\n\n');
  if (!hasEvents) throw new RequestError(/^(:|$)/.test(start) ? 'broken' : 'not_a_model', start || 'an empty body');
}

const errorOf = (data: unknown): unknown => (isObject(data) ? data.error : undefined);

function readObject(text: string): Record<string, unknown> {
  const data = parseBody(text);
  if (!isObject(data)) throw new RequestError('broken', 'the reply ended early or is not JSON');
  if (data.error) throw errorInReply(data.error);
  return data;
}

/** Some servers send a call's arguments as an object. Elsewhere, as in an embedding, surplus digits mean nothing. */
function parseBody(text: string): unknown {
  if (/"arguments"\s*:\s*\{/.test(text)) return parseExactJson(text);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

type Fetch = NonNullable<ModelConfig['fetch']>;

const direct = new Agent();
const proxies = new Map<string, Dispatcher>();

export function defaultFetch(proxy?: URL): Fetch {
  const uri = proxy?.href;
  if (uri && !proxies.has(uri)) proxies.set(uri, new ProxyAgent({ uri, proxyTunnel: false }));
  const dispatcher = uri ? proxies.get(uri) : direct;
  return (url, init) => undiciFetch(url, { ...(init as object), dispatcher }) as unknown as Promise<Response>;
}

function createClient(config: ModelConfig, endpoint: Endpoint, fetch: Fetch): OpenAI {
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
