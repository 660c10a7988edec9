import { useState } from 'react';
import { createRoot } from 'react-dom/client';
import { useAgentChat } from 'ynuo/react';

const suggestions = ['Where is my last order?', 'Refund the teapot', 'Refund the espresso machine'];
const callWords = {
  running: 'working',
  waiting: 'awaits approval',
  unknown: 'not confirmed yet',
  withdrawn: 'not made',
};
const notices = {
  loading: 'One moment…',
  working: 'One moment…',
  reconnecting: 'The connection was lost. Reconnecting…',
};

function Call({ call, chat }) {
  if (call.status !== 'asking') {
    return (
      <p className={`call ${call.status}`}>
        {call.title} <span>{callWords[call.status] ?? call.status}</span>
      </p>
    );
  }
  return (
    <div className="approval">
      <p>
        Refund <b>€{call.input.amount}</b> for order <b>{call.input.orderId}</b>?
      </p>
      <button type="button" className="primary" onClick={() => chat.approve(call)}>
        Confirm
      </button>
      <button type="button" onClick={() => chat.reject(call)}>
        Decline
      </button>
    </div>
  );
}

function Message({ message, chat }) {
  return (
    <article className={message.isPending ? 'user pending' : message.role}>
      {message.calls.map((call) => (
        <Call key={call.id} call={call} chat={chat} />
      ))}
      {message.isWaiting && (
        <p className="call waiting">A colleague has to look at this. You can close the page meanwhile.</p>
      )}
      {message.text && <p className="bubble">{message.text}</p>}
    </article>
  );
}

function Welcome({ chat }) {
  return (
    <section className="welcome">
      <h2>How can we help?</h2>
      {suggestions.map((text) => (
        <button type="button" key={text} onClick={() => chat.send(text)}>
          {text}
        </button>
      ))}
      {chat.chats.length > 0 && (
        <nav aria-labelledby="earlier">
          <h3 id="earlier">Your earlier chats</h3>
          {chat.chats.map(({ id, title, updatedAt }) => (
            <a key={id} href={`?chat=${encodeURIComponent(id)}`}>
              <span>{title}</span>
              <time dateTime={updatedAt}>
                {new Date(updatedAt).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}
              </time>
            </a>
          ))}
        </nav>
      )}
    </section>
  );
}

function Desk({ id }) {
  const chat = useAgentChat({ id });
  const { messages, status, error, canStop, stop } = chat;
  const [draft, setDraft] = useState('');

  async function submit(event) {
    event.preventDefault();
    if (draft.trim() === '') return;
    setDraft('');
    // A message that is not taken goes back into the field.
    if (!(await chat.send(draft))) setDraft((typed) => typed || draft);
  }

  return (
    <>
      <header>
        <h1>Hearth support</h1>
        <a href="/">New or earlier chat</a>
      </header>
      <main>
        <div role="log" aria-busy={status !== 'ready'}>
          {status === 'ready' && messages.length === 0 && <Welcome chat={chat} />}
          {messages.map((message) => (
            <Message key={message.id} message={message} chat={chat} />
          ))}
          <p role="status">{error?.message ?? notices[status]}</p>
        </div>
      </main>
      <form onSubmit={submit}>
        <input
          aria-label="Message"
          placeholder="Write a message"
          value={draft}
          onChange={(event) => setDraft(event.target.value)}
        />
        {canStop && (
          <button type="button" onClick={stop}>
            Stop
          </button>
        )}
        <button type="submit" className="primary">
          Send
        </button>
      </form>
    </>
  );
}

// The chat's ID is in the address, so a reload finds the same session.
const id = new URLSearchParams(location.search).get('chat') ?? crypto.randomUUID();
history.replaceState(null, '', `?chat=${encodeURIComponent(id)}`);
createRoot(document.getElementById('desk')).render(<Desk id={id} />);
