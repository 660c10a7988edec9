import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { SessionMessage } from '../../../core/conversation.js';
import type { Effect } from '../../../core/task.js';
import type { TaskView } from '../../console-api.js';
import { pluralise } from '../../format.js';
import { Time } from '../parts.js';
import { TextView, ValueView } from '../values.js';
import { command, hasStatus, newId, read, refreshViews, setup, sleep, untilVisible, useLive } from './api.js';
import { Form } from './forms.js';
import { Loading } from './lists.js';
import { AgentField } from './new-task.js';
import { RequestList } from './request-list.js';
import { linkTo, type Route, replaceRoute } from './routes.js';
import { chooseRefresh } from './task-page.js';

const effectNames: Partial<Record<Effect['status'], [tone: string, name: string]>> = {
  applied: ['done', 'done'],
  undone: ['skipped', 'undone'],
  undo_failed: ['failure', 'not undone'],
  unknown: ['failure', 'outcome unknown'],
};

function Message({ message }: { message: SessionMessage }): VNode {
  const { role, text, taskId, effects = [], effectsOmitted, requests = [] } = message;
  const closed = requests.filter(({ kind, outcome }) => kind !== 'question' && outcome !== 'open');
  return (
    <>
      <div class={`message ${role}`}>
        {role === 'user' ? <pre>{text}</pre> : <TextView text={text} />}
        {effects.map(({ requestId, status, tool, args = null }) => (
          <details key={requestId}>
            <summary>
              <b class={`state ${effectNames[status]?.[0]}`}>{effectNames[status]?.[1]}</b>
              {tool}
            </summary>
            {args === null ? 'The report has its arguments.' : <ValueView value={args} />}
          </details>
        ))}
        {!!effectsOmitted && <p class="hint">And {pluralise(effectsOmitted, 'more write')}.</p>}
        {role === 'user' && (
          <a class="source" href={linkTo(['tasks', taskId])}>
            Report
          </a>
        )}
      </div>
      {closed.map((request) => (
        <p key={request.id} class="hint">
          {'tool' in request && request.tool ? request.tool : 'The plan'}: {request.outcome}
          {request.by && ` by ${request.by}`}
        </p>
      ))}
    </>
  );
}

/** The answer of an open task, as it is being written. */
function Draft({ task }: { task: string }): VNode {
  const [draft, setDraft] = useState('');
  useEffect(() => {
    const leaving = new AbortController();
    async function follow(): Promise<void> {
      for (let after = 0, text = ''; !leaving.signal.aborted; await untilVisible()) {
        const page = await read('log', { task, after, text: true, wait: true }, leaving.signal).catch(() => undefined);
        for (const part of page?.parts ?? []) {
          text = part.type === 'text_reset' ? '' : text + (part.text ?? '');
          after = part.position;
        }
        setDraft(text);
        await sleep(page && !page.ended ? 100 : 2_000);
      }
    }
    void follow();
    return () => leaving.abort();
  }, []);
  return <div class="message assistant draft">{draft || null}</div>;
}

function describeTurn({ snapshot: { status, result }, requests }: TaskView, last?: SessionMessage): string {
  if (result)
    return last?.role === 'user' ? `The task has ended as ${result.status}. ${result.reason?.message ?? ''}` : '';
  if (status.warning) return status.warning.message;
  if (status.state === 'paused') return 'It is paused.';
  if (requests.some(({ wait }) => wait.kind === 'question')) return 'Your next message answers the question.';
  return requests.length > 0 ? 'It waits for a decision.' : 'Working…';
}

/** The latest turn. Its question is one of the messages, and its other requests have their cards. */
function Turn({ task, last }: { task: string; last?: SessionMessage }): VNode {
  const live = useLive(task, (signal) => read('task', { task }, signal), { every: chooseRefresh });
  const view = live.data;
  const isQuestionShown = (question: string): boolean => last?.role === 'assistant' && last.text === question;
  const requests = view?.requests.filter(({ wait }) => wait.kind !== 'question' || !isQuestionShown(wait.question));
  return (
    <>
      <RequestList requests={requests?.filter(({ wait }) => wait.kind !== 'question') ?? []} />
      {requests?.map(
        ({ wait }) =>
          wait.kind === 'question' && (
            <div key={wait.id} class="message assistant">
              {wait.question}
            </div>
          ),
      )}
      {view && !view.snapshot.result && !last?.ending && <Draft task={task} />}
      <p class="hint" role="status">
        {view && describeTurn(view, last)}
      </p>
      {/* A session outlives the record of its tasks. */}
      {live.error && !hasStatus(live.error, 404) && <Loading live={live} />}
    </>
  );
}

function Conversation({ agent, session, sent }: { agent?: string; session: string; sent?: SessionMessage }): VNode {
  const live = useLive(session, (signal) => read('messages', { agent, session }, signal));
  const stored = live.data ?? [];
  // A worker stores the message, and there may be none.
  const messages = sent && !stored.some(({ id }) => id === sent.id) ? [...stored, sent] : stored;
  const last = messages.at(-1);
  const thread = useRef<HTMLDivElement>(null);
  // It follows what arrives, unless the reader has scrolled up.
  useEffect(() => {
    const [content, pane] = [thread.current, thread.current?.parentElement];
    let height = 0;
    const observer = new ResizeObserver(() => {
      if (pane && pane.scrollTop + pane.clientHeight > height - 80) pane.scrollTop = pane.scrollHeight;
      height = pane?.scrollHeight ?? 0;
    });
    if (content) observer.observe(content);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={thread} class="thread">
      <div class="part" role="log" aria-label="Messages">
        {messages.map((message) => (
          <Message key={`${message.role}:${message.id}`} message={message} />
        ))}
      </div>
      <Loading live={live} />
      {last && <Turn key={last.taskId} task={last.taskId} last={last} />}
    </div>
  );
}

/** Where the console has no list of agents, it can list only the chats of the one that was typed. */
function EarlierChats({ typedAgent }: { typedAgent?: string }): VNode {
  const live = useLive(typedAgent ?? '', (signal) => read('chats', { agent: typedAgent }, signal));
  return (
    <div class="thread">
      <h2>Earlier chats</h2>
      <Loading live={live} />
      <ul class="listing">
        {live.data?.map(({ session, agent, title, at }) => (
          <li key={`${agent}:${session}`}>
            <a class="entry" href={linkTo(['chat', session, agent])}>
              <div>
                <b>{title}</b>
                <p class="kicker">
                  {agent} · <Time at={at} />
                </p>
              </div>
            </a>
          </li>
        ))}
      </ul>
      {live.data?.length === 0 && <p class="empty">You have none yet. Write a message to begin.</p>}
    </div>
  );
}

/** One session with an agent. Its name is in the address, so a reload goes on with it. */
export function Chat({ path: [, named, namedAgent] }: Route): VNode {
  const [session] = useState(named ?? newId());
  const [agent, setAgent] = useState(named ? namedAgent : setup.agents?.[0]?.name);
  const key = { session, agent: agent?.trim() || undefined };
  const [sent, setSent] = useState<SessionMessage>();
  const box = useRef<HTMLTextAreaElement>(null);
  const unsent = useRef<{ id: string; text: string } | undefined>(undefined);

  async function send(text: string): Promise<void> {
    // The same ID again, so that a message whose reply was lost is not taken twice.
    if (unsent.current?.text !== text) unsent.current = { id: newId(), text };
    const message = unsent.current;
    const { task } = await command('send', { ...key, ...message });
    setSent({ ...message, role: 'user', taskId: task, at: new Date().toISOString() });
    unsent.current = undefined;
    // The user may have gone to another view meanwhile.
    if (!box.current) return;
    if (box.current.value === text) box.current.value = '';
    replaceRoute(['chat', session, key.agent ?? '']);
    refreshViews();
  }
  function sendOnEnter(event: KeyboardEvent): void {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.current?.form?.requestSubmit();
  }

  return (
    <main class="page chat">
      <div class="head">
        <h1>Chat{named && agent && ` with ${agent}`}</h1>
        {named ? <a href={linkTo(['chat'])}>New or earlier chat</a> : <AgentField initial={agent} onInput={setAgent} />}
      </div>
      <div class="pane">
        {named ? (
          <Conversation {...key} sent={sent} />
        ) : (
          <EarlierChats typedAgent={setup.agents ? undefined : key.agent} />
        )}
      </div>
      <Form action="Send" submit={(typed) => send(typed('text'))}>
        <textarea
          ref={box}
          name="text"
          rows={2}
          required
          aria-label="Message"
          placeholder="Write a message"
          onKeyDown={sendOnEnter}
        />
      </Form>
    </main>
  );
}
