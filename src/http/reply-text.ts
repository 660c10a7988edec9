import type { Write } from './event-stream.js';

/** The text of a reply. The protocol can't take text back, so a data part tells the page to hide what came before. */
export class ReplyText {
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
