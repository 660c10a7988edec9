// An answer on its way from a model to the reader. Its pieces come unmasked, and leave through `task.answerText`.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ReplyStream } from '../../runtime/answer-text.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { lengthBeforeMark } from './unmet-mark.js';

/** How many characters are held back, so that a secret containing spaces is recognised before any of it is sent. */
const lookahead = 48;

const wordEnd = /[\s，。；！？、]/;

/** Ordinary words, with none of the digits and signs that secrets and their labels are made of. */
const leadingProse = /^[\p{L}\p{M}\s,.!?'’，。；！？、]*/u;

/** Holds back what later text could turn into a secret or a mark, and retracts what turns out not to be the answer. */
export class AnswerStream implements ReplyStream {
  /** Not yet masked. */
  private held = '';
  /** Masked, but it may be the start of a mark. */
  private unsent = '';
  private sent = '';
  /** The last words that were released unmasked, which may turn out to be the label of a secret. */
  private context = '';
  private nextTry = lookahead;
  private masksPhrases?: boolean;
  private releasing?: Promise<void>;
  private hasNews = false;

  /** `stale` says that the reader may still have an earlier answer. */
  constructor(
    private readonly task: Pick<TaskContext, 'redactor' | 'answerText'>,
    private stale = false,
  ) {}

  add(text: string): void {
    this.held += text;
    this.hasNews = true;
    this.releasing ??= this.releaseAll();
  }

  async restart(): Promise<void> {
    await this.releasing;
    this.retract();
  }

  async end(reply: string, wasStored: boolean): Promise<void> {
    await this.releasing;
    if (wasStored) {
      // The attempt that stored the reply may have sent part of it.
      this.stale = true;
      this.retract();
    }
    this.show(reply.slice(0, lengthBeforeMark(reply)));
  }

  /** Call it after `end`, with the masked answer that was read from the reply. */
  finish(answer: string): void {
    if (answer.startsWith(this.sent) || this.sent.trim() !== answer.trim()) this.show(answer);
  }

  /** Makes what the reader has equal to the text. */
  private show(text: string): void {
    if (!text.startsWith(this.sent)) this.retract();
    this.send(text.slice(this.sent.length));
  }

  private retract(): void {
    if (this.sent || this.stale) this.task.answerText.reset();
    [this.held, this.unsent, this.sent, this.context] = ['', '', '', ''];
    this.nextTry = lookahead;
    this.stale = false;
  }

  private send(text: string): void {
    if (!text) return;
    if (this.stale) this.task.answerText.reset();
    this.stale = false;
    this.task.answerText.write(text);
    this.sent += text;
  }

  /** The first words go at once. After them, all pieces that come in one turn of the event loop are masked together. */
  private async releaseAll(): Promise<void> {
    while (this.hasNews) {
      if (this.sent) await nextTurn();
      this.hasNews = false;
      // What can't be masked or sent now is left to `end`, which throws if the cause lasts.
      await this.releaseProse()
        .then(() => this.releaseSettled())
        .catch(() => {});
    }
    this.releasing = undefined;
  }

  /** Most of an answer is prose, which need not wait for what follows it. */
  private async releaseProse(): Promise<void> {
    const prose = leadingProse.exec(this.held.slice(0, lookahead * 8))?.[0] ?? '';
    const words = prose.slice(0, lastWordEnd(prose, prose.length));
    if (words === '') return;
    this.masksPhrases ??= await this.task.redactor.masksPhrases();
    if (this.masksPhrases || (await this.maskNext(words)) !== words) return;
    this.context = (this.context + words).slice(-lookahead);
    this.release(words.length, words);
  }

  /** Releases the text that is masked in the same way with and without the words that follow it. */
  private async releaseSettled(): Promise<void> {
    const { held } = this;
    if (held.length < this.nextTry) return;
    // Text that can't be released is tried ever more rarely, which keeps the work linear.
    this.nextTry = held.length * 1.25;
    // JSON is masked as a value, so it waits for its end.
    if (!this.sent && /^\s*(\{|\[\s*["{[])/.test(held)) return;

    const words = held.slice(0, lastWordEnd(held, held.length));
    const isInKeyBlock = words.lastIndexOf('-----BEGIN') > words.lastIndexOf('-----END');
    const cut = lastWordEnd(words, words.length - lookahead);
    if (cut <= 0 || isInKeyBlock) return;
    const whole = await this.maskNext(words);
    const head = await this.maskNext(words.slice(0, cut));
    if (head === undefined || head + (await this.task.redactor.mask(words.slice(cut))) !== whole) return;

    this.context = '';
    this.nextTry = held.length - cut + 8;
    this.release(cut, head);
    await this.releaseProse();
  }

  /** Masks the text that follows what was released. Returns nothing where masking reaches back into that. */
  private async maskNext(text: string): Promise<string | undefined> {
    const masked = await this.task.redactor.mask(this.context + text);
    return masked.startsWith(this.context) ? masked.slice(this.context.length) : undefined;
  }

  /** `masked` stands for the first `length` characters that are held. */
  private release(length: number, masked: string): void {
    this.held = this.held.slice(length);
    this.unsent += masked;
    const certain = lengthBeforeMark(this.unsent);
    this.send(this.unsent.slice(0, certain));
    this.unsent = this.unsent.slice(certain);
  }
}

function lastWordEnd(text: string, before: number): number {
  let end = before;
  while (end > 0 && !wordEnd.test(text.charAt(end - 1))) end -= 1;
  return end;
}
