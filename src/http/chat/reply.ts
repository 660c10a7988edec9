import type { Task, WatchedPart } from '../../client/index.js';
import { recordsOf } from '../../client/reads/records.js';
import { closingText, type TurnRecord } from '../../core/conversation.js';
import { YnuoError } from '../../core/errors.js';
import type { TaskEvent } from '../../core/events.js';
import { asText } from '../../core/json.js';
import { holdsUp } from '../../core/machine/work.js';
import type { TaskResult, TaskStatus } from '../../core/task.js';
import type { Caller } from '../common/callers.js';
import { reportError } from '../common/serving.js';
import { type Answered, permittedApprovals, whyNotCaller } from './approvals.js';
import type { Chunk, Write } from './event-stream.js';
import { type HandlerOptions, shownTools, titlesOf } from './options.js';
import { pageCalls, ReplyCalls } from './page-calls.js';
import { doubtNote, replyIdFor } from './session.js';

export interface ReplySource {
  task: Task;
  /** The user's message that is being answered. */
  messageId: string;
  /** The page may hold an earlier part of this reply. */
  continues: boolean;
  /** The reply in which the page has answered approvals, with the IDs of all its calls. */
  posted?: { id: string; answered: Answered[]; calls: string[] };
}

/**
 * One response: a task from one message until it ends or needs the caller. `useChat` resumes with no position, so every
 * response is a replay, written so that a page that holds a part of it ends up with the same message.
 */
export class Reply {
  readonly #text: ReplyText;
  readonly #calls: ReplyCalls;
  #turn?: TurnRecord;
  /** Unknown at first, where the page may hold an earlier part. */
  #waitsForOthers?: boolean;

  constructor(
    private readonly options: HandlerOptions,
    private readonly caller: Caller,
    private readonly source: ReplySource,
    private readonly write: Write,
  ) {
    const { continues, messageId, posted } = source;
    this.#text = new ReplyText(write, continues);
    this.#calls = new ReplyCalls(write, messageId, posted?.answered ?? [], posted?.calls ?? []);
    this.#waitsForOthers = continues ? undefined : false;
  }

  async stream(signal: AbortSignal): Promise<void> {
    const replyId = replyIdFor(this.source.messageId);
    // The answer to an approval goes on in whichever message the page has posted.
    this.write({ type: 'start', messageId: (this.source.posted?.id ?? replyId) === replyId ? replyId : undefined });
    this.#text.reset();
    try {
      this.write(await this.#follow(signal));
    } catch (error) {
      if (signal.aborted) return;
      this.#text.reset();
      this.write({ type: 'error', errorText: reportError(this.options, error) });
    }
  }

  /** Returns the last chunk. */
  async #follow(signal: AbortSignal): Promise<Chunk> {
    if (this.source.posted) await this.#readTurn();
    for await (const part of partsFor(this.source.messageId, this.source.task.watch({ signal }))) {
      if (part.type === 'later_message') return this.#giveWay();
      if (part.type === 'text') this.#say(part.text);
      else if (part.type === 'text_reset') this.#text.reset();
      else if (part.type === 'status') {
        // A request may have stayed open from before this message.
        if (!this.#turn && shownTools(this.options).size > 0) await this.#readTurn();
        const last = await this.#ask(part.status);
        if (last) return last;
      } else if (this.#isNews(part)) await this.#readTurn();
    }
    return this.#conclude(signal);
  }

  /** The log only says when to look. What the page is told of a call is what the ledger has. */
  #isNews({ type, position, data }: TaskEvent): boolean {
    if (position <= (this.#turn?.position ?? 0)) return false;
    if (type.startsWith('wait') || type === 'rollback') return true;
    if (!type.startsWith('tool_')) return false;
    const wasAsked = this.#turn?.requests.some(
      ({ request }) => request.kind === 'approval' && request.tool === data?.tool,
    );
    return wasAsked || shownTools(this.options).has(String(data?.tool));
  }

  async #readTurn(ending?: TaskResult['status']): Promise<void> {
    const records = recordsOf(this.options.client);
    const found = await records.find(this.source.task.id);
    const turn = await (await records.of(found))('readTurn', {
      ...found.ref,
      tools: [...shownTools(this.options).keys()],
    });
    if (!turn) return;
    this.#turn = { ...turn, ending: turn.ending ?? ending };
    this.#calls.update(await pageCalls(this.options, this.caller, this.#turn));
  }

  /** As in the history, the reply keeps its earlier questions, apart from those that `text` asks. */
  #say(text: string, asked: string[] = []): void {
    const earlier = (this.#text.isShowing ? [] : (this.#turn?.requests ?? [])).flatMap(({ request, after }) =>
      request.kind === 'question' && after === this.source.messageId && !asked.includes(request.id)
        ? [request.question]
        : [],
    );
    const whole = [...earlier, text].filter(Boolean).join('\n\n');
    if (!whole) return;
    if (!this.#text.isShowing) this.#calls.startStep();
    this.#text.append(whole);
  }

  /** Ends the response if the task needs the caller, because `useChat` posts nothing while it reads one. */
  async #ask({ waitingFor, warning }: TaskStatus): Promise<Chunk | undefined> {
    // A request that the model is reconsidering may yet be withdrawn, so the reply goes on.
    const waits = waitingFor.filter(holdsUp);
    const permitted = await permittedApprovals(this.options, this.caller, this.source.task, waits);
    const approvals = permitted.filter((wait) => !whyNotCaller(wait, this.caller));
    const questions = waits.filter((wait) => wait.kind === 'question');
    const own = approvals.length + questions.length;
    // The page learns that a halt makes it wait, and never why.
    this.#showWaiting(waits.length > own || warning?.code === 'halted');
    // The outcome of a call that is running must reach the page first.
    if (own === 0 || this.#calls.areRunning) return undefined;
    this.#text.reset();
    this.#say(
      questions.map(({ question }) => question).join('\n\n'),
      questions.map(({ id }) => id),
    );
    this.#calls.requestApprovals(approvals, (tool) => shownTools(this.options).get(tool)?.title);
    if (approvals.length === 0) this.#calls.startStep();
    this.#close();
    return { type: 'finish', finishReason: approvals.length > 0 ? 'tool-calls' : 'stop' };
  }

  /** The answer belongs below the later message, in that one's reply. */
  #giveWay(): Chunk {
    this.#text.reset();
    this.#say('');
    this.#calls.startStep();
    this.#close();
    this.write({ type: 'data-new-message', data: {}, transient: true });
    return { type: 'finish', finishReason: 'other' };
  }

  async #conclude(signal: AbortSignal): Promise<Chunk> {
    const { options } = this;
    const { task } = this.source;
    const result = await task.result({ signal, onWarning: () => {} });
    const { status, output, outputRef, reason } = result;
    await this.#readTurn(status);
    const turn = this.#turn ?? result;
    if (status !== 'done') this.#text.reset();
    if (!this.#text.isShowing) {
      const answer = status === 'done' && outputRef !== undefined ? await task.read(outputRef) : output;
      const hasAnswer = status === 'done' && answer !== undefined && answer !== null;
      this.#say((hasAnswer && asText(answer)) || closingText(status, turn, titlesOf(options)));
    }
    if (status === 'done') this.#say(doubtNote(options, turn));
    this.#close();
    if (status === 'done') return { type: 'finish', finishReason: 'stop' };
    if (status === 'aborted') return { type: 'abort' };
    const error = new YnuoError(reason?.code ?? 'failed', `The task "${task.id}" failed. ${reason?.message}`);
    return { type: 'error', errorText: reportError(options, error, 'This could not be finished.') };
  }

  #close(): void {
    this.#text.end();
    this.#showWaiting(false);
  }

  #showWaiting(waiting: boolean): void {
    if (waiting !== this.#waitsForOthers) this.write({ type: 'data-waiting', id: 'waiting', data: { waiting } });
    this.#waitsForOthers = waiting;
  }
}

/** One task may take several messages. This gives what came after one of them, up to the next. */
async function* partsFor(
  messageId: string,
  parts: AsyncIterable<WatchedPart>,
): AsyncGenerator<WatchedPart | { type: 'later_message' }> {
  let hasCome = true;
  // A draft from before the message is nearly always voided, so it is shown only if it goes on.
  let draft = '';
  for await (const part of parts) {
    if (part.type === 'text_reset') draft = '';
    if (part.type === 'task' && part.data.messageId !== undefined) hasCome = part.data.messageId === messageId;
    else if (part.type === 'message') {
      if (part.data.id === messageId) hasCome = true;
      else if (hasCome) yield { type: 'later_message' };
    } else if (part.type === 'text') {
      draft += part.text;
      if (!hasCome) continue;
      yield { ...part, text: draft };
      draft = '';
    } else if (hasCome) yield part;
  }
}

/** The text of a reply. The protocol can't take text back, so a data part tells the page to hide what came before. */
class ReplyText {
  #parts = 0;
  #openId: string | undefined;

  constructor(
    private readonly write: Write,
    /** Whether the page may hold text that no reset has voided. */
    public isShowing: boolean,
  ) {}

  append(delta: string): void {
    if (this.#openId === undefined) {
      this.#openId = `text-${++this.#parts}`;
      this.write({ type: 'text-start', id: this.#openId });
    }
    this.write({ type: 'text-delta', id: this.#openId, delta });
    this.isShowing = true;
  }

  end(): void {
    if (this.#openId !== undefined) this.write({ type: 'text-end', id: this.#openId });
    this.#openId = undefined;
  }

  reset(): void {
    this.end();
    if (this.isShowing) this.write({ type: 'data-text-reset', data: {} });
    this.isShowing = false;
  }
}
