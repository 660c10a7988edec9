import { useChat } from '@ai-sdk/react';
import type { FileUIPart } from 'ai';
import { useEffect, useMemo, useSyncExternalStore } from 'react';
import { ChatConnection, type ChatSummary, type ConnectionOptions } from './chat-connection.js';
import { type ChatCall, type ChatMessage, readMessage } from './chat-message.js';

export interface AgentChatOptions extends ConnectionOptions {
  /** Names the session. Keep it in the address, so that a reload finds the same chat. */
  id: string;
}

/** Each action resolves to whether the server has taken it. Until it can be reached, the action waits. */
export interface AgentChat {
  messages: ChatMessage[];
  /** The user's chats with this agent, the latest first. */
  chats: ChatSummary[];
  /** `ready` means that the turn has ended, or waits for the user. */
  status: 'loading' | 'ready' | 'working' | 'reconnecting';
  /** Why the server refused the last action, or what the handler's `onError` said of a failure. */
  error?: Error;
  canStop: boolean;
  send(text: string, options?: { files?: FileUIPart[] }): Promise<boolean>;
  approve(call: ChatCall): Promise<boolean>;
  reject(call: ChatCall, reason?: string): Promise<boolean>;
  /** Ends the task, and drops what has not been sent yet. */
  stop(): Promise<boolean>;
}

/** A chat with an agent that `createHandler` serves. */
export function useAgentChat({ id, ...options }: AgentChatOptions): AgentChat {
  const { api } = options;
  const connection = useMemo(() => new ChatConnection(id, { api }), [id, api]);
  // Before the subscription's own effect, which makes the first request.
  useEffect(() => {
    connection.options = options;
  });
  const { phase, commands, chats, error } = useSyncExternalStore(
    connection.subscribe,
    connection.getState,
    connection.getState,
  );
  const { messages: known } = useChat({ chat: connection.chat });

  useEffect(() => {
    const page = globalThis as Partial<EventTarget>;
    const events = ['online', 'focus'];
    for (const name of events) page.addEventListener?.(name, connection.refresh);
    return () => {
      for (const name of events) page.removeEventListener?.(name, connection.refresh);
    };
  }, [connection]);

  const messages = useMemo(() => {
    const pending = commands.flatMap(({ message }) =>
      message?.role === 'user' && !known.some((other) => other.id === message.id) ? [readMessage(message, true)] : [],
    );
    const confirmed = known.map((message) => readMessage(message, false));
    // An answer that is on its way must not be asked for again.
    for (const call of confirmed.flatMap(({ calls }) => calls))
      if (call.status === 'asking' && commands.some(({ approval }) => approval?.id === call.approvalId))
        call.status = 'waiting';
    return [...confirmed, ...pending];
  }, [known, commands]);

  const last = messages.at(-1);
  return {
    messages,
    chats,
    status: phase,
    error,
    canStop: last !== undefined && !last.metadata?.ending,
    send: (text, { files = [] } = {}) => connection.send([...files, { type: 'text', text }]),
    approve: ({ approvalId = '' }) => connection.answer(approvalId, true),
    reject: ({ approvalId = '' }, reason) => connection.answer(approvalId, false, reason),
    stop: () => connection.stop(),
  };
}
