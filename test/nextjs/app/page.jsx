'use client';

import { useAgentChat } from 'ynuo/react';

export default function Page() {
  const { messages, status, send, approve } = useAgentChat({ id: 'chat' });
  return (
    <main data-status={status}>
      {messages.map(({ id, calls, text }) => (
        <div key={id}>
          {calls.map((call) => (
            <p key={call.id}>
              {call.title} {call.status}
              {call.status === 'asking' && <input type="button" value="Confirm" onClick={() => approve(call)} />}
            </p>
          ))}
          {text && <p>{text}</p>}
        </div>
      ))}
      <form action={(form) => void send(form.get('text'))}>
        <input name="text" aria-label="Message" />
      </form>
    </main>
  );
}
