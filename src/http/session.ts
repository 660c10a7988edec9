import type { YnuoClient } from '../client/index.js';
import { openTaskOf } from '../client/messages.js';
import { hasCode, YnuoError } from '../core/errors.js';
import { settleApprovals } from './approvals.js';
import type { ApprovalResponse, UserMessage } from './chat-request.js';
import { HttpError } from './http-error.js';
import type { Caller, HandlerOptions } from './options.js';
import { type ReplySource, replyIdFor } from './reply.js';

/** The AI SDK's `UIMessage`, as far as a session's history needs it. */
interface PageMessage {
  id: string;
  role: string;
  parts: { type: 'text'; text: string }[];
}

/** What a caller can do to one session. No request names a task: each is found among the principal's own messages. */
export class Session {
  constructor(
    private readonly options: HandlerOptions,
    private readonly caller: Caller,
    private readonly id: string,
  ) {}

  async send({ id, text, attachments, replaces }: UserMessage): Promise<ReplySource> {
    if (replaces && (await this.#messages()).some((earlier) => earlier.id === id && earlier.text !== text))
      throw new HttpError(409, "A message can't be changed once it is sent. Send a new one.");
    const { client, agent, mode, limits, taskQueue } = this.options;
    const message = { id, text, fromUser: true, ...(attachments.length > 0 && { attachments }) };
    try {
      const task = await client.send({ agent, session: this.id, ...this.caller, mode, limits, taskQueue, ...message });
      return { task, messageId: id, continues: false };
    } catch (error) {
      return refuseChangedCaller(asRefusal(error));
    }
  }

  async answerApprovals(replyId: string, responses: ApprovalResponse[]): Promise<ReplySource> {
    const asked = (await this.#messages()).filter(({ role }) => role === 'user');
    const message = asked.find(({ id }) => replyIdFor(id) === replyId) ?? asked.at(-1);
    if (!message) throw new HttpError(404, 'This chat has nothing to approve.');
    const task = this.options.client.task(message.taskId);
    const answered = await settleApprovals(this.options, this.caller, task, responses).catch(refuseChangedCaller);
    return { task, messageId: message.id, continues: true, answered };
  }

  async resume(): Promise<ReplySource | undefined> {
    const messages = await this.#messages();
    const task = await openTaskOf(this.options.client, messages);
    const message = messages.findLast(({ role }) => role === 'user');
    return task && message && { task, messageId: message.id, continues: true };
  }

  async stop(): Promise<void> {
    const { client, rollbackOnStop: rollback = true } = this.options;
    const last = (await this.#messages()).at(-1);
    try {
      if (last) await client.task(last.taskId).abort({ rollback, reason: 'The user stopped it.' });
    } catch (error) {
      if (!hasCode(error, 'task_ended') && !hasCode(error, 'unknown_task')) throw error;
    }
  }

  async history(): Promise<PageMessage[]> {
    return (await this.#messages()).map(({ id, role, text }, index, all) => {
      const before = all[index - 1];
      const isReply = role === 'assistant' && before?.role === 'user';
      return { id: isReply ? replyIdFor(before.id) : id, role, parts: [{ type: 'text', text }] };
    });
  }

  #messages(): ReturnType<YnuoClient['messages']> {
    const { client, agent, taskQueue } = this.options;
    return client.messages({ agent, taskQueue, session: this.id, principal: this.caller.principal });
  }
}

function refuseChangedCaller(error: unknown): never {
  if (!hasCode(error, 'different_caller')) throw error;
  throw new HttpError(
    409,
    'Your account or your permissions have changed since this request began. Stop it, or start a new chat.',
  );
}

/** The options and the caller have been checked, so these refusals are about the caller's own message. */
function asRefusal(error: unknown): unknown {
  if (!(error instanceof YnuoError)) return error;
  if (error.code.startsWith('too_many')) return new HttpError(429, 'There are too many messages. Wait a moment.');
  return /^invalid_(request|command)$|attachment/.test(error.code) ? new HttpError(400, error.message) : error;
}
