import { createHash } from 'node:crypto';
import { canonicalJson } from '../core/json.js';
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
