import { parseJson } from '../../platform/model/read-json.js';
import { MaskedStream, type ReplyStream } from '../../runtime/masked-stream.js';
import type { TaskContext } from '../../runtime/task-context.js';
import { AnswerStream } from '../answer/answer-stream.js';
import { readMarks } from '../answer/unmet-mark.js';
import type { EarlyReads } from './early-reads.js';

const starts = {
  code: /^\s*(?:```\w*\s*)?\{\s*"code"\s*:\s*\[(?=\s*")/,
  answer: /^\s*(?:```\w*\s*)?\{\s*"code"\s*:\s*\[\s*\]\s*,\s*"answer"\s*:\s*"/,
};
const nextLine = /\s*,?\s*("(?:[^"\\]|\\.)*")/y;
/** Whole characters only: not half an escape, and not half a surrogate pair. */
const nextText = /(?:[^"\\]|\\[^u]|\\u[dD][89abAB]\w{2}\\u\w{4}|\\u(?![dD][89abAB])\w{4})+/y;

/** Follows the planner's reply while it is written: its lines go to the early reads, and a plain answer to the user. */
export class ReplyListener implements ReplyStream {
  private text = '';
  private at = 0;
  private part?: keyof typeof starts;
  private hasHeard = false;
  private readonly answer?: MaskedStream;
  private readonly stream?: AnswerStream;

  constructor(
    task: TaskContext,
    private readonly reads: EarlyReads,
    streamsAnswer: boolean,
  ) {
    if (!streamsAnswer) return;
    const stream = new AnswerStream(task, false);
    this.stream = stream;
    this.answer = new MaskedStream(
      task.redactor,
      (text) => stream.write(text),
      () => stream.restart(),
    );
  }

  get isNeeded(): boolean {
    return this.answer !== undefined || this.reads.isPossible;
  }

  add(piece: string): void {
    this.hasHeard = true;
    this.text += piece;
    for (const part of this.part ? [] : (['code', 'answer'] as const)) {
      const start = starts[part].exec(this.text);
      if (start) [this.part, this.at] = [part, start[0].length];
    }
    if (this.part === 'code')
      for (let line = this.take(nextLine); line; line = this.take(nextLine))
        this.reads.addLine(String(parseJson(line[1] ?? '')));
    const words = this.part === 'answer' && this.take(nextText);
    if (words) this.answer?.add(String(parseJson(`"${words[0]}"`) ?? ''));
  }

  /** The reply is complete. */
  stop(): Promise<void> {
    return this.reads.stop();
  }

  /** The reply so far is void, and another may follow. */
  async restart(): Promise<void> {
    await Promise.all([this.reads.restart(), this.answer?.restart()]);
    [this.text, this.at, this.part] = ['', 0, undefined];
  }

  /** Makes what the user has been sent equal to the answer, or takes it back where there is none. */
  async finish(answer: string | undefined): Promise<void> {
    if (answer === undefined) return this.answer?.restart();
    // The reply was a stored one, and the attempt that stored it may have sent part of it.
    if (!this.hasHeard) this.stream?.restart();
    await this.answer?.finish(answer);
    this.stream?.finish(readMarks(answer).answer);
  }

  private take(pattern: RegExp): string[] | null {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.text);
    if (found) this.at = pattern.lastIndex;
    return found;
  }
}
