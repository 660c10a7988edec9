import type { TaskContext } from '../../runtime/task-context.js';

/** Streams a task's answer while it is written, and retracts text that turns out not to be the answer. */
export class AnswerStream {
  private sent = '';

  /** `stale` says that the listener still holds an answer of an earlier turn. */
  constructor(
    private readonly task: TaskContext,
    private stale: boolean,
  ) {}

  write(text: string): void {
    if (this.stale) this.restart();
    this.sent += text;
    this.task.runtime.onAnswerText?.({ taskId: this.task.record.taskId, text });
  }

  restart(): void {
    this.task.runtime.onAnswerText?.({ taskId: this.task.record.taskId, text: '', restart: true });
    this.sent = '';
    this.stale = false;
  }

  /** Takes back what was sent, if anything was. */
  retract(): void {
    if (this.sent || this.stale) this.restart();
  }

  /** An answer inside the JSON protocol was not streamed and is sent now. */
  finish(answer: string): void {
    if (this.sent.trim() === answer.trim()) return;
    this.retract();
    this.write(answer);
  }
}
