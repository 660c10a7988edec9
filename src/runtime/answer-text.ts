import { setTimeout as sleep } from 'node:timers/promises';
import { AnswerPieces } from '../platform/store/log/answer-pieces.js';
import type { Store } from '../platform/store/store.js';
import type { TaskRecord } from '../platform/store/tasks/tasks.js';

export type AnswerListener = (update: { taskId: string; text: string; restart?: boolean }) => void;

/** Takes a reply piece by piece, as the model writes it and not yet masked. */
export interface ReplyStream {
  add(text: string): void;
  /** The pieces so far are void. */
  restart(): Promise<void>;
  /** Gives the whole reply, masked. One that was stored has come in no pieces. */
  end(reply: string, wasStored: boolean): Promise<void>;
}

/** Between two writes of text, since each costs a commit. No reader would see a difference. */
const writeInterval = 25;

/** Passes an answer on while a model writes it: to the worker's listener, and through the store to clients. */
export class AnswerText {
  private pieces?: AnswerPieces;
  /** What has come since the last write began. It goes to the store as one piece. */
  private unsent?: { reset: boolean; text: string };
  private writing?: Promise<void>;
  private flushing?: AbortController;

  constructor(
    private readonly store: Store,
    private readonly record: TaskRecord,
    private readonly listener?: AnswerListener,
  ) {}

  /** The text must be masked. */
  write(text: string): void {
    this.listener?.({ taskId: this.record.taskId, text });
    this.send({ reset: this.unsent?.reset ?? false, text: (this.unsent?.text ?? '') + text });
  }

  /** Voids all text so far, also that of earlier activities. */
  reset(): void {
    this.listener?.({ taskId: this.record.taskId, text: '', restart: true });
    this.send({ reset: true, text: '' });
  }

  async flush(): Promise<void> {
    this.flushing?.abort();
    await this.writing;
  }

  private send(change: { reset: boolean; text: string }): void {
    // A sub-agent's answer is for its controller.
    if (this.record.path !== '') return;
    this.unsent = change;
    this.writing ??= this.writeAll();
  }

  private async writeAll(): Promise<void> {
    this.pieces ??= new AnswerPieces(this.store.db, this.record);
    this.flushing = new AbortController();
    const { signal } = this.flushing;
    try {
      for (let change = this.unsent; change; change = this.unsent) {
        this.unsent = undefined;
        await this.pieces.write(change);
        if (change.text) await sleep(writeInterval, undefined, { signal }).catch(() => {});
      }
      this.writing = undefined;
    } catch {
      // Later pieces would leave a gap, so none is written. The end of the task makes the text whole.
    }
  }
}
