import { createHash } from 'node:crypto';
import { canonicalJson, isObject, type Json } from '../core/json.js';
import { describeValue } from '../core/suggest.js';
import type { Principal } from '../core/task.js';

/** 128 bits of SHA-256, as hex: short enough for any service's idempotency key. */
export function digestText(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}

export function digest(...parts: unknown[]): string {
  return digestText(canonicalJson(parts));
}

export function contextKey(context?: object): string {
  return digest('context', context ?? {});
}

/** The same for two requests that would run with the same permissions and context. */
export function callerKey({ principal, context }: { principal?: Principal; context?: object }): string {
  return digest(principal?.id, [...new Set(principal?.permissions)].sort(), contextKey(context));
}

// An upload is addressed to one request. No other task can claim it, even one that knows the hash of its bytes.

/** For a task's own request, or with `messageId` for a message to it. */
export function addressOfTask(taskId: string, messageId?: string): string {
  return digest('task', taskId, messageId ?? null);
}

/** For a message whose task is not known yet. */
export function addressOfSession(principalId: string | undefined, session: string, messageId: string): string {
  return digest('session', principalId ?? null, session, messageId);
}

// The store knows a `once` key, and the `by` of a cap, only by a digest. Workers and operators' clients make the same.

/** Throws for a part that is missing. 7, '7' and [7] are one key, so that a change of type frees none. */
export function readKey(key: unknown): Json {
  const read = readPart(key);
  return Array.isArray(read) && read.length === 1 ? (read[0] as Json) : read;
}

function readPart(part: unknown): Json {
  if (typeof part === 'string' && part.trim() !== '') return part;
  if (Number.isFinite(part) || typeof part === 'boolean' || typeof part === 'bigint') return String(part);
  if (part instanceof Date) return part.toISOString();
  if (Array.isArray(part) && part.length > 0) return Array.from(part, readPart);
  const fields = isObject(part) && Object.getPrototypeOf(part) === Object.prototype ? Object.entries(part) : [];
  if (fields.length > 0) return Object.fromEntries(fields.map(([name, value]) => [name, readPart(value)]));
  throw new Error(
    `The key has ${describeValue(part)}. Each of its parts must be a number, or a text that is not empty.`,
  );
}

export function onceScope(tool: string, key: Json): string {
  return digest('once', tool, key);
}

export function capScope(name: string, by: Json = null): string {
  return digest('cap', name, by);
}
