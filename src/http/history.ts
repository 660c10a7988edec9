// A session as the AI SDK's messages: each of the user's, and one reply to it.
import { type Conversation, completeMessages } from '../client/messages.js';
import { describeEffects, type ReplyMetadata, type SessionMessage, type TurnRecord } from '../core/conversation.js';
import { type Caller, type HandlerOptions, titlesOf } from './options.js';
import { outcomeOf, type PageCall, pageCalls, statusPart } from './page-calls.js';

export interface PageMessage {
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

export async function pageHistory(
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
