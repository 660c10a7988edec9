import type { TaskContext } from '../../runtime/task-context.js';
import { lengthBeforeMark } from './unmet-mark.js';

/** Streams a task's answer while it is written, and retracts text that turns out not to be the answer. */
export class AnswerStream {
  private sent = '';
  /** The end of the text so far, which may turn out to be a mark. */
  private held = '';

  /** `stale` says that the listener still holds an earlier answer. */
  constructor(
    private readonly task: TaskContext,
    private stale: boolean,
  ) {}

  write(text: string): void {
    const unsent = this.held + text;
    const length = lengthBeforeMark(unsent);
    this.send(unsent.slice(0, length));
    this.held = unsent.slice(length);
  }

  restart(): void {
    this.task.answerText.reset();
    this.sent = '';
    this.held = '';
    this.stale = false;
  }

  /** Takes back what was sent, if anything was. */
  retract(): void {
    this.held = '';
    if (this.sent || this.stale) this.restart();
  }

  /** Sends what the listener lacks: the text that was held back, or all of an answer inside the JSON protocol. */
  finish(answer: string): void {
    if (!answer.startsWith(this.sent)) {
      if (this.sent.trim() === answer.trim()) return;
      this.retract();
    }
    this.send(answer.slice(this.sent.length));
  }

  private send(text: string): void {
    if (!text) return;
    if (this.stale) this.restart();
    this.sent += text;
    this.task.answerText.write(text);
  }
}
