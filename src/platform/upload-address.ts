// An upload is addressed to one request. No other task can claim it, even one that knows the hash of its bytes.
import { digest } from './digest.js';

/** For a task's own request, or with `messageId` for a message to it. */
export function addressOfTask(taskId: string, messageId?: string): string {
  return digest('task', taskId, messageId ?? null);
}

/** For a message whose task is not known yet. */
export function addressOfSession(principalId: string | undefined, session: string, messageId: string): string {
  return digest('session', principalId ?? null, session, messageId);
}
