import { describeThrown } from './thrown.js';

/** Why something failed, in a form that survives Temporal: a stable code, and a message with cause and remedy. */
export interface Reason {
  code: string;
  message: string;
}

/** Misuse or a refusal. The message is fit to show without a stack trace. */
export class YnuoError extends Error implements Reason {
  override readonly name: string = 'YnuoError';

  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const toolErrorBrand = Symbol.for('ynuo.ToolError');

export interface ToolErrorOptions extends ErrorOptions {
  /** Whether the same call may succeed later. Default: true. */
  retryable?: boolean;
  /** Milliseconds to wait before the retry, as from a `Retry-After` header. */
  retryAfter?: number;
}

/** Thrown by a tool to say that the call failed and that nothing happened. */
export class ToolError extends Error {
  override readonly name = 'ToolError';
  readonly retryable: boolean;
  readonly retryAfter?: number;

  constructor(message: string, options: ToolErrorOptions = {}) {
    super(message, options);
    this.retryable = options.retryable ?? true;
    this.retryAfter = options.retryAfter;
    Object.defineProperty(this, toolErrorBrand, { value: true });
  }
}

/** By brand, because a user's tools may have loaded another copy of this module. */
export function isToolError(error: unknown): error is ToolError {
  return error instanceof Error && toolErrorBrand in error;
}

/** What went wrong, in words, whatever was thrown. It never throws. */
export function messageOf(error: unknown): string {
  try {
    if (error instanceof YnuoError) return error.message;
    // Its author has said what a model may read, and left the cause out of that.
    return describeThrown(isToolError(error) && error.message ? error.message : error);
  } catch {
    return 'an error that cannot be read';
  }
}

export function hasCode(error: unknown, code: string): error is YnuoError {
  return error instanceof YnuoError && error.code === code;
}

/** Whether the code says that a model could not be reached, refused the request, or gave nothing usable. */
export function isModelFailure(code: string): boolean {
  return (
    code.startsWith('model_') || ['unusable_reply', 'context_too_long', 'tools_unsupported', 'no_model'].includes(code)
  );
}

/** These refusals don't say that the call itself is wrong, so it may pass later. */
export const refusalsOfNow = [
  ...['repeated_write', 'stale_check', 'wrong_source', 'denied'],
  ...['already_done', 'cap_exceeded', 'rule_failed'],
];
