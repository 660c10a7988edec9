import { ToolError, YnuoError } from '../../core/errors.js';
import { clip } from '../../core/json.js';

/** `true` for every private address, or the origins that may be private. */
export type AllowPrivate = boolean | string[];
export type MayBePrivate = (url: URL) => boolean;

/** Reads an address as a browser's address bar does: without a scheme, it is https, or http for a local host. */
export function parseAddress(address: string): URL {
  const text = address.trim().replace(/^\/\//, '');
  if (/^[a-z][a-z\d+.-]*:(?!\d+([/?#]|$))/i.test(text)) return webAddress(text);
  const isLocal = /^(localhost|\d+\.\d+\.\d+\.\d+|\[[\da-f:.]+\])([:/?#]|$)/i.test(text);
  return webAddress(/^[\p{L}\d[]/u.test(text) ? `${isLocal ? 'http' : 'https'}://${text}` : text);
}

/** Refusals never quote a whole address, which may hold a password. */
export function webAddress(address: string, base?: URL): URL {
  if (!URL.canParse(address, base?.href)) {
    const shown = JSON.stringify(clip(address.slice(address.lastIndexOf('@') + 1), 200));
    throw permanentError(`${shown} is not a web address. Give one such as https://example.com/product.`);
  }
  const url = new URL(address, base);
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw permanentError(`Only http and https addresses are read, not ${clip(url.protocol, 40)} ones.`);
  }
  if (url.username || url.password) {
    throw permanentError(`The address on ${url.host} holds a user name or password. Only public pages are read.`);
  }
  url.hash = '';
  return url;
}

export function isOrigin(value: unknown): boolean {
  return typeof value === 'string' && /^https?:\/\//i.test(value) && URL.canParse(value);
}

export function privatePolicy(allow: AllowPrivate = false): MayBePrivate {
  if (typeof allow === 'boolean') return () => allow;
  if (!Array.isArray(allow) || !allow.every(isOrigin)) {
    throw new YnuoError('invalid_tool', 'allowPrivate must be true, or a list of origins such as "http://wiki:8080".');
  }
  const origins = new Set(allow.map((origin) => new URL(origin).origin));
  return (url) => origins.has(url.origin);
}

export function permanentError(message: string): ToolError {
  return new ToolError(message, { retryable: false });
}
