// `useChat`, with what a durable agent adds: a history on the server, recovery, and a stop that ends the task.
import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { useEffect, useRef, useState } from 'react';

const api = '/api/chat';
const transport = new DefaultChatTransport({
  api,
  // The server keeps the history, so only the last message is worth sending.
  prepareSendMessagesRequest: ({ id, messages, trigger, messageId }) => ({
    body: { id, messages: messages.slice(-1), trigger, messageId },
  }),
});

/** A reset voids the text before it. */
export function textOf({ parts }) {
  const current = parts.slice(parts.findLastIndex(({ type }) => type === 'data-text-reset') + 1);
  return current.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

async function call(id, action, init) {
  const response = await fetch(`${api}/${encodeURIComponent(id)}/${action}`, init);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export function useDesk(id) {
  const [isLoaded, setLoaded] = useState(false);
  const [notice, setNotice] = useState();
  const retry = useRef();
  const chat = useChat({
    id,
    transport,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    // Another tab has written in this chat, and the answer comes below that message.
    onData: ({ type }) => type === 'data-new-message' && location.reload(),
    onFinish({ isDisconnect }) {
      // A message counts once, so sending it again is safe whether or not it had arrived, and replays its reply.
      if (isDisconnect) retry.current = setTimeout(chat.regenerate, 1_000);
    },
  });
  const { setMessages, resumeStream } = chat;

  useEffect(() => {
    async function open() {
      const load = async () => (await call(id, 'messages')).json();
      const earlier = await load();
      setMessages(earlier);
      setLoaded(true);
      await resumeStream();
      if (earlier.at(-1)?.role !== 'user') return;
      // The task may have ended between the two requests, which leaves nothing to resume.
      const later = await load();
      setMessages((shown) => (shown.length === earlier.length ? later : shown));
    }
    open().catch((error) => setNotice(`${error.message} Reload the page to try again.`));
  }, [id, setMessages, resumeStream]);

  async function hangUp() {
    clearTimeout(retry.current);
    await chat.stop();
  }

  const isReconnecting = chat.error instanceof TypeError;
  return {
    messages: chat.messages,
    isLoaded,
    isWorking: chat.status === 'submitted' || chat.status === 'streaming' || isReconnecting,
    // Until the reply has begun, the message may not have reached a task that could be stopped.
    canStop: chat.status !== 'ready' && !chat.error && chat.messages.at(-1)?.role === 'assistant',
    notice: isReconnecting ? 'The connection was lost. Reconnecting…' : (chat.error?.message ?? notice),
    answerApproval: chat.addToolApprovalResponse,
    async send(text) {
      setNotice(undefined);
      const wasWorking = chat.status === 'streaming' || chat.status === 'submitted';
      await hangUp();
      // The task goes on in a new reply, below this message.
      if (wasWorking) setMessages((shown) => (shown.at(-1)?.role === 'assistant' ? shown.slice(0, -1) : shown));
      await chat.sendMessage({ text });
    },
    // `chat.stop()` only hangs up, as a reload does. This ends the task, and the reply then ends by itself.
    async stop() {
      try {
        await call(id, 'stop', { method: 'POST', headers: { 'content-type': 'application/json' } });
        setNotice('Stopped.');
      } catch {
        setNotice('It could not be stopped. Try again.');
      }
    },
  };
}
