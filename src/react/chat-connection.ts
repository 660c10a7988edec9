// Keeps the AI SDK's `Chat` in step with a session. One loop does all the talking: it sends what waits, in order, then
// loads the history, and follows the reply until the history says that the turn is over or needs the user.
import { Chat } from '@ai-sdk/react';
import { DefaultChatTransport, generateId, type UIMessage } from 'ai';
import type { ReplyMetadata, SessionSummary } from '../core/conversation.js';
import { textOf } from './chat-message.js';

type Message = UIMessage<ReplyMetadata>;
type HeaderFields = Record<string, string>;

export interface ChatSummary extends Omit<SessionSummary, 'session'> {
  id: string;
}

export interface ConnectionOptions {
  /** Where `createHandler` is mounted. Default: `/api/chat`. */
  api?: string;
  /** A function is called for each request, so it can renew a token. */
  headers?: HeaderFields | (() => HeaderFields | Promise<HeaderFields>);
  credentials?: 'omit' | 'same-origin' | 'include';
}

/** Something that the user has done. It is sent again until the server takes or refuses it, and counts once. */
export interface Command {
  /** A message of the user's, or a reply in which an approval is answered. A stop has none. */
  message?: Message;
  approval?: { id: string; approved: boolean };
  settle(wasTaken: boolean): void;
}

export interface ConnectionState {
  phase: 'loading' | 'ready' | 'working' | 'reconnecting';
  commands: Command[];
  chats: ChatSummary[];
  error?: Error;
}

/** The server has answered, and would answer the same again. */
class Refusal extends Error {}

const delays = { first: 500, longest: 5_000, whileUnsettled: 10_000 };

export class ChatConnection {
  readonly chat: Chat<Message>;
  #state: ConnectionState = { phase: 'loading', commands: [], chats: [] };
  readonly #listeners = new Set<() => void>();
  #isRunning = false;
  /** Ends the present wait or reply, when the user does something. */
  #interrupt = new AbortController();
  #reply?: Response;
  #sending?: Command;
  /** The history may still show a question of a task that has been stopped. */
  #awaitsEnding = false;

  constructor(
    private readonly id: string,
    public options: ConnectionOptions = {},
  ) {
    // `Chat` only reads a reply that this class has opened, since its own requests don't tell a refusal from an outage.
    const transport = new DefaultChatTransport<Message>({ fetch: async () => this.#reply as Response });
    this.chat = new Chat({ id, transport: Object.assign(transport, { resumeStreamIsReplay: true }) });
  }

  readonly getState = (): ConnectionState => this.#state;

  /** It is connected while it has a listener, and until all that waits has been sent. */
  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    this.#wake();
    return () => {
      this.#listeners.delete(listener);
      this.#interrupt.abort();
    };
  };

  /** Looks at the server again, unless a reply is coming in. */
  readonly refresh = (): void => {
    if (this.#state.phase === 'ready' || this.#state.phase === 'reconnecting') this.#wake();
  };

  send(parts: Message['parts']): Promise<boolean> {
    return this.#enqueue({ message: { id: generateId(), role: 'user', parts } });
  }

  answer(approvalId: string, approved: boolean, reason?: string): Promise<boolean> {
    const approval = { id: approvalId, approved, reason };
    for (const reply of this.chat.messages.toReversed()) {
      const asked = reply.parts.find((part) => 'approval' in part && part.approval?.id === approvalId);
      const parts = [{ ...asked, state: 'approval-responded', approval }] as Message['parts'];
      if (asked) return this.#enqueue({ message: { ...reply, parts }, approval });
    }
    return Promise.resolve(false);
  }

  /** What still waits is dropped, or it would start work that the user has just called off. */
  stop(): Promise<boolean> {
    this.#dropCommands();
    return this.#enqueue({});
  }

  #dropCommands(): void {
    for (const command of this.#state.commands) if (command !== this.#sending) command.settle(false);
    this.#set({ commands: [] });
  }

  #enqueue(command: Omit<Command, 'settle'>): Promise<boolean> {
    return new Promise((settle) => {
      const phase = this.#state.phase === 'ready' ? 'working' : this.#state.phase;
      this.#set({ commands: [...this.#state.commands, { ...command, settle }], error: undefined, phase });
      this.#wake();
    });
  }

  #wake(): void {
    this.#interrupt.abort();
    if (!this.#isRunning) void this.#run();
  }

  async #run(): Promise<void> {
    this.#isRunning = true;
    for (let retryIn = 0; this.#listeners.size + this.#state.commands.length > 0; ) {
      this.#interrupt = new AbortController();
      const { signal } = this.#interrupt;
      let idleFor: number | undefined;
      try {
        idleFor = await this.#exchange(signal);
      } catch (error) {
        if (signal.aborted) continue;
        if (error instanceof Refusal) {
          this.#dropCommands();
          this.#set({ phase: 'ready', error });
          idleFor = Number.POSITIVE_INFINITY;
        } else {
          this.#set({ phase: 'reconnecting' });
          retryIn ||= delays.first;
        }
      }
      // A page that has gone has nobody to wake it.
      if (idleFor === undefined || this.#listeners.size > 0) await pause(idleFor ?? retryIn, signal);
      const isFresh = idleFor !== undefined || signal.aborted;
      retryIn = isFresh ? 0 : Math.min(2 * retryIn || delays.first, delays.longest);
    }
    this.#isRunning = false;
  }

  /** Returns for how long there is nothing to do, or nothing while the turn goes on. */
  async #exchange(signal: AbortSignal): Promise<number | undefined> {
    // The history may have a message whose confirmation was lost, and must be there before a reply is added to it.
    if (this.#state.phase === 'loading' || this.#state.phase === 'reconnecting') await this.#load();
    const [command] = this.#state.commands;
    if (command) return this.#deliver(command).then(() => 0);
    const last = await this.#load();
    const { ending, asks, isInDoubt } = last?.metadata ?? {};
    if (ending || !last) this.#awaitsEnding = false;
    if (signal.aborted) return 0;
    if (last && !ending && (!asks || this.#awaitsEnding)) {
      this.#set({ phase: 'working' });
      void this.#loadChats();
      await this.#follow(await this.#request(this.#pathTo('stream'), { signal }));
      return undefined;
    }
    this.#set({ phase: 'ready' });
    void this.#loadChats();
    // A request may expire or be settled by someone else, and a write in doubt may turn out either way.
    return asks || isInDoubt ? delays.whileUnsettled : Number.POSITIVE_INFINITY;
  }

  async #deliver(command: Command): Promise<void> {
    const { message } = command;
    const hangUp = new AbortController();
    const body = JSON.stringify(message ? { id: this.id, messages: [message] } : {});
    const sent = this.#request(message ? '' : this.#pathTo('stop'), { method: 'POST', body, signal: hangUp.signal });
    this.#sending = command;
    const response = await sent.catch((error) => {
      this.#sending = undefined;
      if (!this.#state.commands.includes(command)) command.settle(false);
      return error instanceof Refusal ? error : Promise.reject(error);
    });
    const commands = this.#state.commands.filter((other) => other !== command);
    command.settle(!(response instanceof Refusal));
    if (response instanceof Refusal) return this.#set({ commands, error: response });
    const { messages } = this.chat;
    if (message?.role === 'user' && !messages.some(({ id }) => id === message.id))
      this.chat.messages = [...messages, message];
    this.#awaitsEnding = !message;
    this.#set({ commands, phase: 'working' });
    if (commands.length > 0 || this.#listeners.size === 0) return hangUp.abort();
    this.#interrupt = hangUp;
    try {
      // A message in mid-task voids the draft of the reply before it, and takes over that reply's open requests.
      if (message?.role === 'user' && messages.length > 0 && !messages.at(-1)?.metadata?.ending) await this.#load();
      await this.#follow(response);
    } catch (error) {
      if (!hangUp.signal.aborted) throw error;
    } finally {
      hangUp.abort();
    }
  }

  async #follow(response: Response): Promise<void> {
    this.#reply = response;
    await this.chat.resumeStream();
    const { error, lastMessage } = this.chat;
    this.chat.clearError();
    // That is how `fetch` reports a lost connection. Any other error is the handler's own words.
    if (error instanceof TypeError) throw error;
    const text = lastMessage?.role === 'assistant' ? textOf(lastMessage) : '';
    if (error && text === '') throw error;
    if (error && !text.includes(error.message)) this.#set({ error });
  }

  /** Returns the last message. The user's own stay as they wrote them, since the server's are masked and lack their files. */
  async #load(): Promise<Message | undefined> {
    const history = (await (await this.#request(this.#pathTo('messages'))).json()) as Message[];
    const own = new Map(this.chat.messages.flatMap((one) => (one.role === 'user' ? [[one.id, one] as const] : [])));
    this.chat.messages = history.map((one) => own.get(one.id) ?? one);
    return history.at(-1);
  }

  async #loadChats(): Promise<void> {
    try {
      this.#set({ chats: (await (await this.#request('/chats')).json()) as ChatSummary[] });
    } catch {
      // The chat's own requests report the same trouble, and the list is loaded again after them.
    }
  }

  #pathTo(action: string): string {
    return `/${encodeURIComponent(this.id)}/${action}`;
  }

  async #request(path: string, init: RequestInit = {}): Promise<Response> {
    const { api = '/api/chat', headers: given, credentials } = this.options;
    const own = typeof given === 'function' ? await given() : given;
    const headers = { ...own, ...(init.body ? { 'content-type': 'application/json' } : {}) };
    const response = await fetch(api.replace(/\/$/, '') + path, { ...init, headers, credentials });
    if (response.ok) return response;
    const mayPass = response.status >= 500 || response.status === 408 || response.status === 429;
    throw new (mayPass ? Error : Refusal)(await response.text());
  }

  #set(change: Partial<ConnectionState>): void {
    this.#state = { ...this.#state, ...change };
    for (const listener of this.#listeners) listener();
  }
}

function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const timer = Number.isFinite(milliseconds) ? setTimeout(resolve, milliseconds) : undefined;
    signal.addEventListener('abort', () => resolve(clearTimeout(timer)));
  });
}
