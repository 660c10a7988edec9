import { createInterface } from 'node:readline';

/** The lines of standard input that are not blank, kept until they are taken. */
export class InputLines {
  ended = false;
  readonly #lines: string[] = [];
  #wake = (): void => {};

  constructor() {
    // The terminal edits the line itself, so Ctrl-C stays a signal and the answer can't garble an editor.
    createInterface({ input: process.stdin, terminal: false })
      .on('line', (line) => {
        if (line.trim() !== '') this.#lines.push(line.trim());
        this.#wake();
      })
      .on('close', () => {
        this.ended = true;
        this.#wake();
      });
  }

  get hasLine(): boolean {
    return this.#lines.length > 0;
  }

  take(): string | undefined {
    return this.#lines.shift();
  }

  /** Resolves at the next line or the end. Only the latest caller is woken. */
  changed(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  /** Waits for a line, and gives nothing once the input has ended. */
  async next(): Promise<string | undefined> {
    while (!this.hasLine && !this.ended) await this.changed();
    return this.take();
  }
}
