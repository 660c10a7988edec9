// Runs the functions that users give Ynuo under a name, so that whatever goes wrong in one can be traced to it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { messageOf, YnuoError } from '../core/errors.js';
import { asSentence } from '../core/json.js';

/** For a callback that has no timeout of its own. */
export const callbackTimeout = 30_000;

const running = new AsyncLocalStorage<string>();

/** `name` is a noun phrase, such as `the tool "pay"`. It stays with every timer and promise that `run` starts. */
export function runAs<T>(name: string, run: () => T): T {
  return running.run(name, run);
}

/** The name of the user's function that started the code now running, if one did. */
export function runningUserCode(): string | undefined {
  return running.getStore();
}

interface CallOptions {
  /** Of the error that a failure throws. Default: `callback_failed`. */
  code?: string;
  timeout?: number;
}

/** Awaits a callback. If it throws, rejects or runs past its time, this throws a `YnuoError` that names it. */
export async function callUser<T>(name: string, run: () => T | Promise<T>, options: CallOptions = {}): Promise<T> {
  const { timeout = callbackTimeout } = options;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`It did not end within ${timeout / 1_000} s.`)), timeout);
  });
  try {
    return await Promise.race([runAs(name, run), late]);
  } catch (error) {
    throw failure(name, error, options);
  } finally {
    clearTimeout(timer);
  }
}

/** As `callUser`, for a callback that must answer at once. `check` throws for an answer that makes no sense. */
export function callUserSync<T>(
  name: string,
  run: () => T,
  options: CallOptions & { check?(value: unknown): void } = {},
): T {
  try {
    const value = runAs(name, run);
    if (value instanceof Promise) {
      value.catch(() => {});
      throw new Error('It returned a promise, and must return its value at once.');
    }
    options.check?.(value);
    return value;
  } catch (error) {
    throw failure(name, error, options);
  }
}

function failure(name: string, cause: unknown, { code = 'callback_failed' }: CallOptions): YnuoError {
  const message = `${name.charAt(0).toUpperCase()}${name.slice(1)} failed: ${asSentence(messageOf(cause))}`;
  return new YnuoError(code, message, { cause });
}

/** A rule only looks at a call, so one that takes longer than this is taken to hang. */
const ruleTimeout = 10_000;

/** As `callUser`, for a function of a rule. Whatever goes wrong in it stops the call that it is about. */
export function callRule<T>(name: string, run: () => T | Promise<T>): Promise<T> {
  return callUser(name, run, { code: 'rule_failed', timeout: ruleTimeout });
}
