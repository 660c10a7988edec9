import type { SessionMessage } from '../../../core/conversation.js';
import type { OfferedAgent } from '../../console-api.js';
import { escapeControls } from '../../escape.js';
import { el } from '../dom.js';
import { textView } from '../values.js';
import { agentPicker } from './agent-picker.js';
import { CallError, command, newId, read } from './api.js';
import { followLog } from './follow-log.js';
import { Attempts, form, submitButton } from './forms.js';
import { poll } from './poll.js';
import { RequestList } from './request-list.js';
import { linkTo } from './routes.js';

/** One session with an agent. Its name is in the address, so a reload goes on with it. */
export class ChatView {
  readonly element = el('main', { class: 'page chat' });
  private readonly agent: HTMLSelectElement | HTMLInputElement;
  private readonly session: string;
  private readonly log = el('div', { class: 'messages', role: 'log', 'aria-label': 'Messages' });
  private readonly draft = el('div', { class: 'message assistant draft' });
  private readonly state = el('p', { class: 'hint', role: 'status' }, 'Write a message to begin.');
  private readonly box = el('textarea', {
    rows: '2',
    required: '',
    'aria-label': 'Message',
    placeholder: 'Write a message',
  });
  private readonly attempts = new Attempts(this.element);
  private readonly shown = new Set<string>();
  private readonly requests: RequestList;
  private readonly refresh: () => void;
  private turn?: { task: string; hasEnded: boolean; stop: AbortController };
  private hasBegun: boolean;
  private isStale = true;
  private unsent?: { id: string; text: string };

  constructor(
    agents: OfferedAgent[] | undefined,
    [session, agent]: string[],
    private readonly signal: AbortSignal,
    onSettled: () => void,
  ) {
    this.session = session ?? newId();
    this.hasBegun = session !== undefined;
    this.agent = agentPicker(agents);
    this.agent.ariaLabel = 'Agent';
    if (agent) this.agent.value = agent;
    this.agent.disabled = this.hasBegun;
    this.refresh = poll(signal, () => this.look());
    this.requests = new RequestList({ linksToTask: false, onSettled });
    const composer = form(() => this.attempts.run(() => this.send()), this.box, submitButton('Send'));
    composer.className = 'composer';
    this.box.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      composer.requestSubmit();
    });
    const head = el(
      'div',
      { class: 'head' },
      el('h1', {}, 'Chat'),
      this.agent,
      el('a', { href: linkTo('chat') }, 'New chat'),
    );
    this.element.append(head, this.log, this.draft, this.requests.element, this.state, this.attempts.problem, composer);
  }

  private get key(): { agent?: string; session: string } {
    return { agent: this.agent.value.trim() || undefined, session: this.session };
  }

  private async send(): Promise<void> {
    const text = this.box.value;
    // The same ID again, so that a message whose answer was lost is not taken twice.
    if (this.unsent?.text !== text) this.unsent = { id: newId(), text };
    const { task } = await command('send', { ...this.key, ...this.unsent });
    this.append({ ...this.unsent, role: 'user', taskId: task });
    this.unsent = undefined;
    if (this.box.value === text) this.box.value = '';
    this.hasBegun = this.agent.disabled = this.isStale = true;
    if (!this.signal.aborted) history.replaceState(null, '', linkTo('chat', this.session, this.key.agent ?? ''));
    this.follow(task);
    this.refresh();
  }

  private async look(): Promise<number | undefined> {
    if (!this.hasBegun) return undefined;
    if (this.turn && !this.turn.hasEnded) await this.readStatus(this.turn);
    if (this.isStale) {
      const messages = await read('messages', this.key, this.signal);
      this.isStale = false;
      for (const message of messages) this.append(message);
      const last = messages.at(-1);
      if (last && !this.turn) return this.follow(last.taskId) ?? 0;
    }
    if (this.turn?.hasEnded) this.draft.textContent = '';
    return this.turn?.hasEnded === false ? 1_500 : undefined;
  }

  private async readStatus(turn: NonNullable<ChatView['turn']>): Promise<void> {
    const answer = await read('task', { task: turn.task }, this.signal).catch((error) => {
      // A session outlives the time for which Temporal keeps its tasks.
      if (!(error instanceof CallError && error.status === 404)) throw error;
    });
    if (turn !== this.turn) return;
    const { status, result } = answer?.snapshot ?? {};
    turn.hasEnded = !answer || result !== undefined;
    if (turn.hasEnded) turn.stop.abort();
    // A question is one of the session's messages, and the next message answers it.
    const others = answer?.requests.filter(({ wait }) => wait.kind !== 'question') ?? [];
    const asks = others.length < (answer?.requests.length ?? 0);
    this.requests.update(others, true);
    const working =
      status?.state === 'paused' ? 'It is paused.' : asks || others.length > 0 ? 'It waits for you.' : 'Working…';
    const ending =
      result && result.status !== 'done' ? `The task ended as ${result.status}. ${result.reason?.message}` : '';
    const text = escapeControls(status?.warning?.message ?? (turn.hasEnded ? ending : working));
    if (this.state.textContent !== text) this.isStale = true;
    this.state.textContent = text;
  }

  private follow(task: string): undefined {
    if (this.turn?.task === task && !this.turn.hasEnded) return;
    this.turn?.stop.abort();
    const turn = { task, hasEnded: false, stop: new AbortController() };
    this.turn = turn;
    this.requests.element.replaceChildren();
    let draft = '';
    followLog(AbortSignal.any([this.signal, turn.stop.signal]), {
      task,
      text: true,
      hasEnded: () => turn.hasEnded,
      take: (parts, isLast) => {
        for (const part of parts) draft = part.type === 'text_reset' ? '' : draft + (part.text ?? '');
        this.draft.textContent = escapeControls(draft);
        if (parts.some(({ type }) => type === 'waiting' || type === 'message')) this.isStale = true;
        if (isLast || this.isStale) this.refresh();
      },
    });
  }

  private append({ id, role, text, taskId }: Omit<SessionMessage, 'at'>): void {
    if (this.shown.has(`${role}:${id}`)) return;
    this.shown.add(`${role}:${id}`);
    const content = role === 'user' ? [el('pre', {}, escapeControls(text))] : textView(id, escapeControls(text));
    const link = el('a', { class: 'source', href: linkTo('tasks', taskId) }, 'Report');
    const isFirst = !this.shown.has(`task:${taskId}`);
    this.shown.add(`task:${taskId}`);
    this.log.append(el('div', { class: `message ${role}` }, content, isFirst && link));
    if (role === 'assistant') this.draft.textContent = '';
    scrollTo(0, document.body.scrollHeight);
  }
}
