import type { AttachmentInfo } from './attachments.js';
import type { Value } from './contracts/common.js';
import { YnuoError } from './errors.js';
import type { TaskEvent } from './events.js';
import type { Json } from './json.js';
import type { Effect, Principal, TaskRequest, TaskResult, Wait } from './task.js';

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
  /** On the message that ends a turn: how its task ended. Unless that is `done`, the text says what became of its writes. */
  ending?: TaskResult['status'];
  /** On the message that ends a turn: its writes, as the ledger has them now. */
  effects?: Effect[];
  effectsOmitted?: number;
  /** On a question, that question. On a user's message, the other requests to a person that followed it. */
  requests?: SessionRequest[];
}

/** A request to a person, and what has come of it. */
export type SessionRequest = Wait & {
  outcome: 'open' | 'approved' | 'rejected' | 'answered' | 'resolved' | 'expired' | 'withdrawn';
  /** When it was asked, in ISO 8601. */
  at: string;
  /** Who settled it, and what they answered to a question. */
  by?: string;
  answer?: Json;
};

/** One of a principal's chats. */
export interface SessionSummary {
  session: string;
  /** The start of its first message. */
  title: string;
  /** ISO 8601. */
  startedAt: string;
  /** When a task of it last began or ended. */
  updatedAt: string;
}

/**
 * How a call stands for a page. `asking` needs the user's approval, and `waiting` someone else's. One that is `declined`
 * or `withdrawn` was never made, and one that is `unknown` may have been.
 */
export type CallStatus = 'asking' | 'waiting' | 'declined' | 'withdrawn' | TurnCall['status'];

/** What the handler's history says of a reply. */
export interface ReplyMetadata {
  ending?: TaskResult['status'];
  /** It waits for the user's answer or approval. */
  asks?: boolean;
  /** It is not known whether one of the turn's writes has happened. */
  isInDoubt?: boolean;
}

/** A call as the ledger has it. `after` is the ID of the user's message that it followed. */
export interface TurnCall {
  requestId: string;
  tool: string;
  status: 'running' | 'done' | 'undone' | 'unknown' | 'failed';
  /** It is a write that has been sent, so it is unknown if its task ends now. */
  isInDoubt?: boolean;
  after?: string;
  position: number;
  args?: Value;
  output?: Value;
}

/** What the log and the ledger know of one task of a session. */
export interface TurnRecord extends Pick<TaskResult, 'effects' | 'effectsOmitted'> {
  key: string;
  taskId: string;
  /** Absent while it is open, and where it was stopped from outside. */
  ending?: TaskResult['status'];
  /** The time and the position of the last entry of its log. */
  at: string;
  position: number;
  /** Each was asked `after` one message of the user's, and was still open after the message `until`. */
  requests: { request: SessionRequest; position: number; after?: string; until?: string; wasRefused?: boolean }[];
  calls: TurnCall[];
}

/** For a turn without an answer. It names a tool only by what `titleOf` gives, since a customer may read it. */
export function closingText(
  ending: TaskResult['status'],
  turn: Pick<TurnRecord, 'effects' | 'effectsOmitted'>,
  titleOf?: (tool: string) => string | undefined,
): string {
  const opening = { done: 'This is finished.', aborted: 'This was stopped.', failed: 'This could not be finished.' };
  const omitted = turn.effectsOmitted ? ` There were ${turn.effectsOmitted} more actions.` : '';
  return `${opening[ending]} ${describeEffects(turn.effects, titleOf) || 'Nothing was changed.'}${omitted}`;
}

export function describeEffects(effects: Effect[], titleOf?: (tool: string) => string | undefined): string {
  const kinds: [string, Effect['status'][]][] = [
    ['Done, and still in force', ['applied', 'undo_failed']],
    ['Done, and then undone', ['undone']],
    ['May or may not have gone through', ['unknown']],
  ];
  const sentences = kinds.flatMap(([words, statuses]) => {
    const titles = effects.filter(({ status }) => statuses.includes(status)).map(({ tool }) => titleOf?.(tool));
    const counted = [...new Set(titles)].map((title) => {
      const count = titles.filter((other) => other === title).length;
      if (title === undefined) return count === 1 ? '1 action' : `${count} actions`;
      return count === 1 ? title : `${title} (${count} times)`;
    });
    return counted.length > 0 ? [`${words}: ${counted.join(', ')}.`] : [];
  });
  return sentences.join(' ');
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
