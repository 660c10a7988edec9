import { createHash } from 'node:crypto';
import { canonicalJson } from '../core/json.js';

/** 128 bits of SHA-256, as hex: short enough for any service's idempotency key. */
export function digestText(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

export function digest(...parts: unknown[]): string {
  return digestText(canonicalJson(parts));
}
