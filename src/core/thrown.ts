// Libraries throw anything, and often keep the useful words in a nested error or in a response's body.
import { clip } from './json.js';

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

export function describeThrown(thrown: unknown): string {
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
