import type { AttachmentInfo } from './attachments.js';
import { YnuoError } from './errors.js';
import type { TaskEvent } from './events.js';
import type { Principal, TaskRequest } from './task.js';

/** One message of a session. Its text is masked as a task's output is. */
export interface SessionMessage {
  id: string;
  role: 'user' | 'assistant';
  text: string;
  attachments?: AttachmentInfo[];
  /** The task that took the message, or that it is the answer of. */
  taskId: string;
  /** ISO 8601. */
  at: string;
}

/** Names a session. It belongs to one agent and one principal. */
export interface SessionKey {
  /** May be left out where the worker serves one agent. */
  agent?: string;
  session: string;
  principal?: Principal;
}

/**
 * `mode`, `limits`, `approvePlan`, `labels` and `trace` apply where the message starts a task. An open task takes it only with the
 * same permissions and `context`.
 */
export interface SendRequest
  extends SessionKey,
    Pick<
      TaskRequest,
      'context' | 'mode' | 'limits' | 'approvePlan' | 'labels' | 'untrusted' | 'fromUser' | 'attachments' | 'trace'
    > {
  text: string;
  /** The same ID twice in a session is one message. Default: a new one. */
  id?: string;
}

export function differentCaller(taskId: string): YnuoError {
  return new YnuoError(
    'different_caller',
    `The open task "${taskId}" was started with other permissions or another context, and would act on this with those. Let it end or abort it, and then ask again.`,
  );
}

/** A piece of the answer, or word that the pieces so far are void. */
export type TextPart = { position: number; type: 'text'; text: string } | { position: number; type: 'text_reset' };

/** An event has no `text`, so `part.text` can be read after a check of `type` alone. */
export type StreamPart = (TaskEvent & { text?: undefined }) | (TextPart & { text?: string });
