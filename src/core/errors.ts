import { clip } from './json.js';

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

// Libraries throw anything, and often keep the useful words in a nested error or in a response's body.

/** Far more than is ever shown, so that a secret is masked before any visible cut can halve it. */
const maxChars = 20_000;
const maxDepth = 6;
const maxItems = 10;
const maxValues = 200;

const messageKeys = ['message', 'msg', 'title', 'detail', 'details', 'description', 'error_description', 'reason'];
const nestedKeys = ['error', 'errors', 'cause', 'response'];
const bodyKeys = ['data', 'body', 'responseBody'];
/** These hold what was sent, with its credentials. */
const requestKeys = /^(config|request|req|headers|options|stack)$/;

function describeThrown(thrown: unknown): string {
  const [first, ...rest] = withoutRepeats(new Reader().phrases(thrown, 0));
  if (first === undefined)
    return thrown instanceof Error ? `${thrown.name} with no message` : 'an error with no message';
  return clip(rest.length > 0 ? `${first} (${rest.join('; ')})` : first, maxChars);
}

/** A wrapper's message often quotes its cause. */
function withoutRepeats(phrases: string[]): string[] {
  const kept: string[] = [];
  for (const phrase of phrases) {
    if (!kept.some((earlier) => earlier.includes(phrase.replace(/^status /, '')))) kept.push(phrase);
  }
  return kept;
}

/** Reads each object once, and only so many values in all. */
class Reader {
  private readonly seen = new Set<object>();
  private values = 0;

  phrases(value: unknown, depth: number): string[] {
    if (depth > maxDepth || this.values++ > maxValues) return [];
    if (typeof value !== 'object' || value === null) return String(value).trim() ? [clip(String(value), maxChars)] : [];
    if (this.seen.has(value)) return [];
    this.seen.add(value);
    if (Array.isArray(value)) return value.slice(0, maxItems).flatMap((item) => this.phrases(item, depth + 1));

    const under = (keys: string[]): string[] =>
      keys.flatMap((key) => {
        const inner = read(value, key);
        return isTelling(inner) ? this.phrases(inner, depth + 1) : [];
      });
    const status = read(value, 'status') ?? read(value, 'statusCode');
    const isHttp = typeof status === 'number' && status >= 100;
    const said = under([...messageKeys, ...nestedKeys, ...(isHttp || isPlain(value) ? bodyKeys : [])]);
    if (said.length === 0 && isPlain(value)) return this.fields(value, depth);
    if (said.length === 0) said.push(...under(['code', 'statusText']), ...ownText(value));
    return isHttp ? [...said, `status ${status}`] : said;
  }

  /** For an object with none of the usual keys, such as `{ seat: 'taken' }`. */
  private fields(value: object, depth: number): string[] {
    const fields = Object.keys(value)
      .filter((key) => !requestKeys.test(key))
      .slice(0, maxItems)
      .flatMap((key) => {
        const inner = read(value, key);
        const phrases = isTelling(inner) ? this.phrases(inner, depth + 1) : [];
        return phrases.length > 0 ? [`${key}: ${phrases.join(', ')}`] : [];
      });
    return fields.length > 0 ? [fields.join(', ')] : [];
  }
}

function read(value: object, key: string): unknown {
  try {
    return (value as Record<string, unknown>)[key];
  } catch {
    return undefined;
  }
}

function isTelling(value: unknown): boolean {
  return value !== undefined && value !== null && typeof value !== 'function' && typeof value !== 'boolean';
}

function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** What an instance's own `toString` says, as a Buffer's or a URL's does. */
function ownText(value: object): string[] {
  const text = value instanceof Error ? '' : String(value);
  return text === '' || text.startsWith('[object ') ? [] : [clip(text, maxChars)];
}
