import { type Conversation, completeMessages, openTaskOf, readConversation } from '../../client/messages.js';
import { recordsOf } from '../../client/reads/records.js';
import { unmask } from '../../client/task/unmask.js';
import type { CallsWanted } from '../../core/contracts/record.js';
import { describeEffects, type ReplyMetadata, type SessionMessage, type TurnRecord } from '../../core/conversation.js';
import { hasCode, YnuoError } from '../../core/errors.js';
import { placeholders } from '../../platform/redaction/spans.js';
import type { Caller } from '../common/callers.js';
import { HttpError } from '../common/serving.js';
import { settleApprovals } from './approvals.js';
import type { PostedReply, UserMessage } from './chat-request.js';
import { type HandlerOptions, shownTools, titlesOf } from './options.js';
import { outcomeOf, type PageCall, pageCalls, statusPart } from './page-calls.js';
import type { ReplySource } from './reply.js';

/** What a caller can do to one session. No request names a task: each is found among the principal's own messages. */
export class Session {
  constructor(
    private readonly options: HandlerOptions,
    private readonly caller: Caller,
    private readonly id: string,
  ) {}

  async send({ id, text, attachments, replaces }: UserMessage): Promise<ReplySource> {
    if (replaces && (await this.#isEdited(id, text)))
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

  async answerApprovals({ id: replyId, approvals, calls }: PostedReply): Promise<ReplySource> {
    const asked = (await this.#messages()).filter(({ role }) => role === 'user');
    const message = asked.find(({ id }) => replyIdFor(id) === replyId) ?? asked.at(-1);
    if (!message) throw new HttpError(404, 'This chat has nothing to approve.');
    const task = this.options.client.task(message.taskId);
    const answered = await settleApprovals(this.options, this.caller, task, approvals).catch(refuseChangedCaller);
    return { task, messageId: message.id, continues: true, posted: { id: replyId, answered, calls } };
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
    return pageHistory(this.options, this.caller, await this.#read({ tools: [...shownTools(this.options).keys()] }));
  }

  /** The stored text is masked, so it is compared with its values put back, as far as the store has them. */
  async #isEdited(id: string, text: string): Promise<boolean> {
    const earlier = (await this.#messages()).find((one) => one.role === 'user' && one.id === id);
    if (!earlier || earlier.text === text) return false;
    const source = { records: recordsOf(this.options.client), taskId: earlier.taskId };
    const restored = await unmask(source, earlier.text).catch(() => earlier.text);
    return !fillsGaps(text, restored.split(placeholders));
  }

  async #messages(): Promise<SessionMessage[]> {
    return (await this.#read()).said;
  }

  #read(wanted?: CallsWanted): Promise<Conversation> {
    const { client, agent, taskQueue } = this.options;
    const records = recordsOf(client);
    const session = { agent, session: this.id, principal: this.caller.principal };
    return readConversation(records, taskQueue ?? records.taskQueue, session, wanted);
  }
}

/** Whether the text is these pieces, with anything between them. */
function fillsGaps(text: string, [first = '', ...rest]: string[]): boolean {
  if (rest.length === 0 || !text.startsWith(first)) return text === first;
  let from = first.length;
  for (const piece of rest) {
    const at = text.indexOf(piece, from);
    if (at < 0) return false;
    from = at + piece.length;
  }
  return text.endsWith(rest.at(-1) ?? '');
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

interface PageMessage {
  id: string;
  role: SessionMessage['role'];
  parts: object[];
  metadata?: ReplyMetadata;
}

/** The same live, on resuming and in the history, so that a page never holds a reply twice. */
export function replyIdFor(messageId: string): string {
  return `reply-${messageId}`;
}

/** Follows an answer, which no model may have written with this doubt in mind. */
export function doubtNote(options: HandlerOptions, { effects = [] }: Partial<Pick<TurnRecord, 'effects'>>): string {
  const doubts = describeEffects(
    effects.filter(({ status }) => status === 'unknown'),
    titlesOf(options),
  );
  return doubts && `\n\n${doubts}`;
}

/** A session as the AI SDK's messages: each of the user's, and one reply to it. */
async function pageHistory(
  options: HandlerOptions,
  caller: Caller,
  conversation: Conversation,
): Promise<PageMessage[]> {
  const calls = new Map<string, PageCall[]>();
  for (const [taskId, turn] of conversation.turns) calls.set(taskId, await pageCalls(options, caller, turn));
  const exchanges: { first: SessionMessage; replies: SessionMessage[] }[] = [];
  for (const message of completeMessages(conversation, titlesOf(options))) {
    const replies = message.role === 'assistant' ? [message] : [];
    const last = exchanges.at(-1);
    if (message.role === 'assistant' && last?.first.taskId === message.taskId) last.replies.push(message);
    else exchanges.push({ first: message, replies });
  }
  return exchanges.flatMap(({ first, replies }): PageMessage[] => {
    const { id, role, text, taskId, attachments = [] } = first;
    const files = attachments.map(({ name, mediaType }) => ({ type: 'data-attachment', data: { name, mediaType } }));
    const own = (calls.get(taskId) ?? []).filter(({ after = id }) => after === id);
    const asked = role === 'user' ? [{ id, role, parts: [...files, { type: 'text', text }] }] : [];
    return replies.length + own.length === 0 ? asked : [...asked, replyOf(options, id, replies, own)];
  });
}

function replyOf(options: HandlerOptions, messageId: string, said: SessionMessage[], calls: PageCall[]): PageMessage {
  const closing = said.find(({ ending }) => ending);
  const text =
    said.map((one) => one.text).join('\n\n') + (closing?.ending === 'done' ? doubtNote(options, closing) : '');
  const asking = calls.filter(({ status }) => status === 'asking');
  const hasQuestion = said.some(({ requests }) => requests?.some(({ outcome }) => outcome === 'open'));
  const metadata = {
    ending: closing?.ending,
    asks: (hasQuestion || asking.length > 0) && !calls.some(({ isRunning }) => isRunning),
    isInDoubt: closing?.effects?.some(({ status }) => status === 'unknown'),
  };
  // `useChat` posts an approval only once every call of the last step has an outcome or an answer.
  const last = [...(text ? [{ type: 'text', text }] : []), ...asking.flatMap(partsOf)];
  const earlier = calls.filter((call) => !asking.includes(call)).flatMap(partsOf);
  const step = earlier.length > 0 && last.length > 0 ? [{ type: 'step-start' }] : [];
  return { id: replyIdFor(messageId), role: 'assistant', metadata, parts: [...earlier, ...step, ...last] };
}

function partsOf(call: PageCall): object[] {
  const { id: toolCallId, tool, title, input, status, approvalId } = call;
  const part = { type: `tool-${tool}`, toolCallId, title, input, providerExecuted: true, state: 'input-available' };
  if (status === 'asking')
    return [{ ...part, state: 'approval-requested', approval: { id: approvalId } }, statusPart(call)];
  const outcome = outcomeOf(call);
  const refusal = outcome?.state === 'output-denied' && { approval: { id: approvalId ?? toolCallId, approved: false } };
  return [{ ...part, ...outcome, ...refusal }, statusPart(call)];
}
