import { AsyncLocalStorage } from 'node:async_hooks';
import { subscribe } from 'node:diagnostics_channel';
import { toMilliseconds } from '../../../core/durations.js';
import type { ModelConfig } from '../config.js';
import { RequestError } from '../failure.js';

const defaultTimeout = 600_000;
export const maxTimerMs = 2 ** 31 - 1;

const deadlines = new AsyncLocalStorage<{ isRunning: boolean }>();

// undici, which is also Node's fetch, gives up after five silent minutes. An AI SDK model or a user's fetch takes no
// dispatcher from here, so that limit is lifted on each request that is made under a deadline, and on no other.
subscribe('undici:request:create', (message) => {
  if (!deadlines.getStore()?.isRunning) return;
  Object.assign((message as { request: object }).request, { headersTimeout: 0, bodyTimeout: 0 });
});

/** Ends a request at the model's timeout or the caller's signal, even where a user's transport ignores its signal. */
export async function withDeadline<T>(
  config: ModelConfig,
  signal: AbortSignal | undefined,
  run: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const timeout = config.timeout === undefined ? defaultTimeout : toMilliseconds(config.timeout);
  const request = new AbortController();
  let reject: (reason: unknown) => void;
  const stopped = new Promise<never>((_, rejectWith) => {
    reject = rejectWith;
  });
  const stop = (reason: unknown): void => {
    reject(reason);
    request.abort();
  };
  const cancel = (): void => stop(signal?.reason);
  const expire = (): void => stop(new RequestError('timeout', `no whole reply within ${timeout / 1_000} s`));
  const timer = setTimeout(expire, Math.min(timeout, maxTimerMs));
  signal?.addEventListener('abort', cancel);
  const deadline = { isRunning: true };
  try {
    return await Promise.race([stopped, deadlines.run(deadline, run, request.signal)]);
  } finally {
    deadline.isRunning = false;
    clearTimeout(timer);
    signal?.removeEventListener('abort', cancel);
  }
}
