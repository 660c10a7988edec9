import { parseJson } from '../../platform/model/read-json.js';
import type { ReplyStream } from '../../runtime/answer-text.js';
import type { AnswerStream } from '../answer/answer-stream.js';
import { readMarks } from '../answer/unmet-mark.js';
import type { EarlyReads } from './early-reads.js';

const starts = {
  code: /^\s*(?:```\w*\s*)?\{\s*"code"\s*:\s*\[(?=\s*")/,
  answer: /^\s*(?:```\w*\s*)?\{\s*"code"\s*:\s*\[\s*\]\s*,\s*"answer"\s*:\s*"/,
};
const nextLine = /^\s*,?\s*("(?:[^"\\]|\\.)*")/;
/** Whole characters only: not half an escape, and not half a surrogate pair. */
const nextText = /^(?:[^"\\]|\\[^u]|\\u[dD][89abAB]\w{2}\\u\w{4}|\\u(?![dD][89abAB])\w{4})+/;

/** A reply that has neither start by then is not followed. */
const maxStartChars = 1_000;

/** Follows the planner's reply while it is written: its lines go to the early reads, and a plain answer to the user. */
export class ReplyListener implements ReplyStream {
  private unread = '';
  private part?: keyof typeof starts;
  private wasStored = false;

  constructor(
    private readonly reads: EarlyReads,
    private readonly answer?: AnswerStream,
  ) {}

  get isNeeded(): boolean {
    return this.answer !== undefined || this.reads.isPossible;
  }

  add(piece: string): void {
    if (!this.part && this.unread.length > maxStartChars) return;
    this.unread += piece;
    this.part ??= (['code', 'answer'] as const).find((part) => this.take(starts[part]));
    if (this.part === 'code')
      for (let line = this.take(nextLine); line; line = this.take(nextLine))
        this.reads.addLine(String(parseJson(line[1] ?? '')));
    const words = this.part === 'answer' && this.take(nextText);
    if (words) this.answer?.add(String(parseJson(`"${words[0]}"`) ?? ''));
  }

  async restart(): Promise<void> {
    await Promise.all([this.reads.restart(), this.answer?.restart()]);
    [this.unread, this.part] = ['', undefined];
  }

  end(_reply: string, wasStored: boolean): Promise<void> {
    this.wasStored = wasStored;
    return this.reads.stop();
  }

  /** Makes what the user has been sent equal to the answer, or takes it back where there is none. */
  async finish(answer: string | undefined): Promise<void> {
    if (answer === undefined) return this.answer?.restart();
    await this.answer?.end(answer, this.wasStored);
    this.answer?.finish(readMarks(answer).answer);
  }

  private take(start: RegExp): string[] | null {
    const found = start.exec(this.unread);
    if (found) this.unread = this.unread.slice(found[0].length);
    return found;
  }
}
