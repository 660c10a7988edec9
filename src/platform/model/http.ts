import { createParser } from 'eventsource-parser';
import OpenAI, { type APIError, type ClientOptions } from 'openai';
import { Agent, fetch } from 'undici';
import { toMilliseconds } from '../../core/durations.js';
import { messageOf } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { ceilings } from '../../core/limits.js';
import type { ModelConfig } from './config.js';
import { endpointOf } from './endpoint.js';
import type { Part } from './protocols/protocol.js';
import { parseJson } from './read-json.js';
import { errorInReply, RequestError } from './request-error.js';

const defaultTimeout = 600_000;
const maxTimerMs = 2 ** 31 - 1;
// The built-in fetch gives up after five silent minutes, whatever the model's timeout.
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

class Client extends OpenAI {
  constructor(config: ModelConfig) {
    const { baseURL, apiKey, usesEnvironment } = endpointOf(config);
    const defaultHeaders = { ...(!apiKey && { authorization: null }), ...config.headers };
    super({
      baseURL,
      apiKey: apiKey ?? 'none',
      adminAPIKey: null,
      ...(!usesEnvironment && { organization: null, project: null }),
      defaultHeaders,
      maxRetries: 0,
      timeout: maxTimerMs,
      ...({ fetch, fetchOptions: { dispatcher } } as unknown as ClientOptions),
    });
    // Drops OPENAI_CUSTOM_HEADERS, which may hold another server's credentials.
    if (!usesEnvironment) this._options.defaultHeaders = defaultHeaders;
  }

  /** Keeps the whole body: the package reads only its `error` key, which not every server has. */
  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new RequestError('refusal', body ?? text, status, headers) as unknown as APIError;
  }
}

/** Sends one request and hands over its reply part by part. Throws a `RequestError`, or the signal's reason. */
export async function post(
  config: ModelConfig,
  { path, body, signal }: { path: string; body: object; signal?: AbortSignal },
  onPart: (part: Part) => void,
): Promise<void> {
  const client = new Client(config);
  const timeout = config.timeout === undefined ? defaultTimeout : toMilliseconds(config.timeout);
  // The package's own timeout ends with the headers, and would let a body stall for ever.
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(), Math.min(timeout, maxTimerMs));
  try {
    const either = signal ? AbortSignal.any([signal, clock.signal]) : clock.signal;
    const response = await client.post(path, { body: { ...body, ...config.body }, signal: either }).asResponse();
    await readParts(response, onPart);
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof RequestError) throw error;
    if (clock.signal.aborted) throw new RequestError('timeout', `no whole reply within ${timeout / 1_000} s`);
    throw networkError(error);
  } finally {
    clearTimeout(timer);
  }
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
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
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

function networkError(error: unknown): RequestError {
  let cause = error;
  while (cause instanceof Error && cause.cause) cause = cause.cause;
  const description = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  const isUnreachable = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|connect timeout|bad port|certificate|SSL/i;
  return new RequestError(isUnreachable.test(description) ? 'unreachable' : 'broken', description);
}
