import { getToolName, isToolUIPart } from 'ai';
import { useState } from 'react';
import { createRoot } from 'react-dom/client';
import { textOf, useDesk } from './use-desk.js';

const suggestions = ['Where is my last order?', 'Refund the teapot', 'Refund the espresso machine'];
const callStates = {
  'input-available': 'working',
  'approval-responded': 'working',
  'output-available': 'done',
  'output-error': 'failed',
  'output-denied': 'declined',
};

function Call({ part, onAnswer, isLatest }) {
  if (part.state !== 'approval-requested') {
    const state = callStates[part.state];
    return (
      <p className={`call ${state}`}>
        {part.title ?? getToolName(part)} <span>{state}</span>
      </p>
    );
  }
  // A later message has withdrawn the request, or the next reply makes it again.
  if (!isLatest) return null;
  const answer = (approved) => () => onAnswer({ id: part.approval.id, approved });
  return (
    <div className="approval">
      <p>
        Refund <b>€{part.input.amount}</b> for order <b>{part.input.orderId}</b>?
      </p>
      <button type="button" className="primary" onClick={answer(true)}>
        Confirm
      </button>
      <button type="button" onClick={answer(false)}>
        Decline
      </button>
    </div>
  );
}

function Message({ message, onAnswer, isLatest }) {
  const text = textOf(message);
  const isWaiting = message.parts.some(({ type, data }) => type === 'data-waiting' && data.waiting);
  return (
    <article className={message.role}>
      {message.parts.filter(isToolUIPart).map((part) => (
        <Call key={part.toolCallId} part={part} onAnswer={onAnswer} isLatest={isLatest} />
      ))}
      {isWaiting && <p className="call working">A colleague has to look at this. You can close the page meanwhile.</p>}
      {text && <p className="bubble">{text}</p>}
    </article>
  );
}

function Desk({ id }) {
  const { messages, isLoaded, isWorking, canStop, notice, send, stop, answerApproval } = useDesk(id);
  const [draft, setDraft] = useState('');

  function submit(event) {
    event.preventDefault();
    if (!isLoaded || draft.trim() === '') return;
    send(draft);
    setDraft('');
  }

  return (
    <>
      <header>
        <h1>Hearth support</h1>
        <a href="/">New chat</a>
      </header>
      <main>
        <div role="log" aria-busy={isWorking}>
          {isLoaded && messages.length === 0 && (
            <section className="welcome">
              <h2>How can we help?</h2>
              {suggestions.map((text) => (
                <button type="button" key={text} onClick={() => send(text)}>
                  {text}
                </button>
              ))}
            </section>
          )}
          {messages.map((message) => (
            <Message
              key={message.id}
              message={message}
              onAnswer={answerApproval}
              isLatest={message === messages.at(-1)}
            />
          ))}
          <p role="status">{notice ?? (isWorking || !isLoaded ? 'One moment…' : '')}</p>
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
        <button type="submit" className="primary" disabled={!isLoaded}>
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
