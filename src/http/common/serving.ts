// What the chat handler and the console share: refusals, bodies, and a client that connects at first use.

import type { YnuoClient } from '../../client/index.js';
import { messageOf, YnuoError } from '../../core/errors.js';

interface ErrorHandling {
  onError?(error: Error): unknown;
}

/** A refusal whose message is written for the caller. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Gives the cause to the operator, and returns what the caller may read. */
export function reportError(
  { onError = logError }: ErrorHandling,
  error: unknown,
  fallback = 'Something went wrong. Please try again.',
): string {
  try {
    const shown = onError(error instanceof Error ? error : new Error(messageOf(error)));
    if (shown instanceof Promise) shown.catch(logError);
    if (typeof shown === 'string') return shown;
  } catch (failure) {
    logError(failure);
  }
  return fallback;
}

function logError(error: unknown): void {
  console.error('ynuo/http:', error instanceof YnuoError ? `${error.message} (${error.code})` : error);
}

/** Plain text, because `useChat` makes the body its error's message. */
export function errorResponse(options: ErrorHandling, error: unknown): Response {
  const headers = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
  if (error instanceof HttpError) return new Response(error.message, { status: error.status, headers });
  const status =
    error instanceof YnuoError &&
    ['no_worker', 'workers_busy', 'task_stalled', 'server_unreachable'].includes(error.code)
      ? 503
      : 500;
  return new Response(reportError(options, error), { status, headers });
}

/** A browser lets another site send this type only after a CORS preflight, which the handler never grants. */
export function requireJsonType(request: Request): void {
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? ''))
    throw new HttpError(415, 'Send the header "content-type: application/json".');
}

/** Stops reading at the limit, whatever length the request has declared. */
export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  if (request.bodyUsed) {
    const remedy = 'Mount the handler before any body parser, and read only request.clone() in authorize.';
    throw new YnuoError('invalid_options', `The request's body has been read already. ${remedy}`);
  }
  const tooLarge = new HttpError(413, `The request is larger than ${maxBytes} bytes. Send less, or smaller files.`);
  if (Number(request.headers.get('content-length')) > maxBytes) throw tooLarge;
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    // Cancelling would close the connection before the refusal is sent.
    for await (const chunk of request.body?.values({ preventCancel: true }) ?? []) {
      size += chunk.byteLength;
      if (size > maxBytes) throw tooLarge;
      chunks.push(chunk);
    }
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch (error) {
    throw error === tooLarge ? error : new HttpError(400, 'The body must be JSON, in UTF-8.');
  }
}

export type WithLazyClient<Options> = Omit<Options, 'client'> & {
  /** A client, or a function such as `createClient`, which is called at the first request and again after a failure. */
  client: YnuoClient | (() => YnuoClient | Promise<YnuoClient>);
};

/** A route's module is loaded during a build, and a failure while it loads would last until the next restart. */
export function connectOnce<Options>(options: WithLazyClient<Options>): () => Promise<Options> {
  const { client } = options;
  const connect = async (): Promise<Options> =>
    ({ ...options, client: typeof client === 'function' ? await client() : client }) as Options;
  let connected: Promise<Options> | undefined;
  return () => {
    connected ??= connect().catch((error) => {
      connected = undefined;
      throw error;
    });
    return connected;
  };
}
