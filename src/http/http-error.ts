import { messageOf, YnuoError } from '../core/errors.js';
import type { HandlerOptions } from './options.js';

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
  { onError = logError }: Pick<HandlerOptions, 'onError'>,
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
export function errorResponse(options: Pick<HandlerOptions, 'onError'>, error: unknown): Response {
  const headers = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
  if (error instanceof HttpError) return new Response(error.message, { status: error.status, headers });
  const status =
    error instanceof YnuoError &&
    ['no_worker', 'workers_busy', 'task_stalled', 'server_unreachable'].includes(error.code)
      ? 503
      : 500;
  return new Response(reportError(options, error), { status, headers });
}
