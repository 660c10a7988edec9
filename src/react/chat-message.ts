// A message of the AI SDK, read as a page needs it.
import { getToolName, isToolUIPart, type UIMessage } from 'ai';
import type { CallStatus, ReplyMetadata } from '../core/conversation.js';

export interface ChatCall {
  id: string;
  tool: string;
  /** The `title` of `showTools`, or else the tool's name. */
  title: string;
  status: CallStatus;
  /** Empty, and null, unless the handler's options show them. */
  input: unknown;
  output: unknown;
  approvalId?: string;
}

export interface ChatMessage extends UIMessage<ReplyMetadata> {
  text: string;
  calls: ChatCall[];
  /** The task waits for someone other than the user. */
  isWaiting: boolean;
  /** The server has not confirmed this message of the user's yet. */
  isPending: boolean;
}

/** The message's text after its last reset, which voids all before it. */
export function textOf({ parts }: Pick<UIMessage, 'parts'>): string {
  const current = parts.slice(parts.findLastIndex(({ type }) => type === 'data-text-reset') + 1);
  return current.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

export function readMessage(message: UIMessage<ReplyMetadata>, isPending: boolean): ChatMessage {
  const { parts } = message;
  const dataOf = (type: string, id: string): { status?: CallStatus; waiting?: boolean } => {
    const part = parts.findLast((one) => one.type === type && 'id' in one && one.id === id);
    return part && 'data' in part ? Object(part.data) : {};
  };
  const calls = new Map<string, ChatCall>();
  for (const part of parts.filter(isToolUIPart)) {
    const { toolCallId: id, input, output = null, approval } = part;
    const tool = getToolName(part);
    const status = dataOf('data-call', id).status ?? 'running';
    calls.set(id, { id, tool, title: part.title ?? tool, status, input, output, approvalId: approval?.id });
  }
  const isWaiting = dataOf('data-waiting', 'waiting').waiting === true;
  return { ...message, text: textOf(message), calls: [...calls.values()], isWaiting, isPending };
}
