import { createParser } from 'eventsource-parser';
import type OpenAI from 'openai';
import { isObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import { proxyFor } from '../web/proxy.js';
import type { ModelConfig } from './config.js';
import { withDeadline } from './deadline.js';
import type { Endpoint } from './failure.js';
import { createClient, defaultFetch } from './openai-client.js';
import type { Part, RawRequest } from './protocols/protocol.js';
import { parseJson } from './read-json.js';
import { errorInReply, networkError, RequestError, refusalOf } from './request-error.js';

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
      if (event === 'error') throw errorInReply(errorOf(parseJson(data)) ?? parseJson(data) ?? data);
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
  if (/"arguments"\s*:\s*\{/.test(text)) return parseJson(text);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
