import type { Task } from '../client/index.js';
import { YnuoError } from '../core/errors.js';
import { asText } from '../core/json.js';
import type { TaskStatus } from '../core/task.js';
import { type Answered, permittedApprovals, whyNotCaller } from './approvals.js';
import type { Chunk, Write } from './event-stream.js';
import { reportError } from './http-error.js';
import { type Caller, type HandlerOptions, shownTools } from './options.js';
import { partsFor } from './parts-for-message.js';
import { ReplyCalls } from './reply-calls.js';
import { ReplyText } from './reply-text.js';

export interface ReplySource {
  task: Task;
  /** The user's message that is being answered. */
  messageId: string;
  /** The page may hold an earlier part of this reply. */
  continues: boolean;
  answered?: Answered[];
}

/** The same live, on resuming and in the history, so that a page never holds a reply twice. */
export function replyIdFor(messageId: string): string {
  return `reply-${messageId}`;
}

/**
 * One response: a task from one message until it ends or needs the caller. `useChat` resumes with no position, so every
 * response is a replay, written so that a page that holds a part of it ends up with the same message.
 */
export class Reply {
  readonly #text: ReplyText;
  readonly #calls: ReplyCalls;
  #waitsForOthers = false;

  constructor(
    private readonly options: HandlerOptions,
    private readonly caller: Caller,
    private readonly source: ReplySource,
    private readonly write: Write,
  ) {
    this.#text = new ReplyText(write, source.continues);
    this.#calls = new ReplyCalls(write, source.task, shownTools(options), source.answered ?? []);
  }

  async stream(signal: AbortSignal): Promise<void> {
    const { messageId, answered } = this.source;
    // The answer to an approval goes on in whichever message the page has posted.
    this.write({ type: 'start', messageId: answered ? undefined : replyIdFor(messageId) });
    this.#text.reset();
    this.#calls.begin();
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
    for await (const part of partsFor(this.source.messageId, this.source.task.watch({ signal }))) {
      if (part.type === 'later_message') return this.#giveWay();
      if (part.type === 'text') this.#text.append(part.text);
      else if (part.type === 'text_reset') this.#text.reset();
      else if (part.type !== 'status') await this.#calls.take(part);
      else {
        const last = await this.#ask(part.status);
        if (last) return last;
      }
    }
    return this.#conclude(signal);
  }

  /** Ends the response if the task needs the caller, because `useChat` posts nothing while it reads one. */
  async #ask({ waitingFor: waits, warning }: TaskStatus): Promise<Chunk | undefined> {
    const permitted = await permittedApprovals(this.options, this.caller, this.source.task, waits);
    const approvals = permitted.filter((wait) => !whyNotCaller(wait, this.caller));
    const questions = waits.flatMap((wait) => (wait.kind === 'question' ? [wait.question] : []));
    const own = approvals.length + questions.length;
    // The page learns that a halt makes it wait, and never why.
    this.#showWaiting(waits.length > own || warning?.code === 'halted');
    // Nor does it post an approval while another call of the message is running.
    if (own === 0 || this.#calls.areRunning) return undefined;
    this.#text.reset();
    if (questions.length > 0) this.#text.append(questions.join('\n\n'));
    for (const approval of approvals) this.#calls.requestApproval(approval);
    this.#close({ taskEnded: false });
    return { type: 'finish', finishReason: approvals.length > 0 ? 'tool-calls' : 'stop' };
  }

  /** The answer belongs below the later message, in that one's reply. */
  #giveWay(): Chunk {
    this.#text.reset();
    this.#close({ taskEnded: false });
    this.write({ type: 'data-new-message', data: {}, transient: true });
    return { type: 'finish', finishReason: 'other' };
  }

  async #conclude(signal: AbortSignal): Promise<Chunk> {
    const { task } = this.source;
    const { status, output, outputRef, reason } = await task.result({ signal, onWarning: () => {} });
    if (status !== 'done') this.#text.reset();
    else if (!this.#text.isShowing) {
      const answer = outputRef === undefined ? output : await task.read(outputRef);
      if (answer !== undefined && answer !== null) this.#text.append(asText(answer));
    }
    this.#close({ taskEnded: true });
    if (status === 'done') return { type: 'finish', finishReason: 'stop' };
    if (status === 'aborted') return { type: 'abort' };
    const error = new YnuoError(reason?.code ?? 'failed', `The task "${task.id}" failed. ${reason?.message}`);
    return { type: 'error', errorText: reportError(this.options, error, 'This could not be finished.') };
  }

  #close(state: { taskEnded: boolean }): void {
    this.#text.end();
    this.#calls.end(state);
    this.#showWaiting(false);
  }

  #showWaiting(waiting: boolean): void {
    if (waiting !== this.#waitsForOthers) this.write({ type: 'data-waiting', id: 'waiting', data: { waiting } });
    this.#waitsForOthers = waiting;
  }
}
