import type { Redactor } from '../platform/redaction/redactor.js';

/** How many characters are held back, so that a secret containing spaces is recognised before any of it is sent. */
export const lookahead = 48;

export const wordEnd = /[\s，。；！？、]/;

export function lastWordEnd(text: string, before: number): number {
  let end = before;
  while (end > 0 && !wordEnd.test(text.charAt(end - 1))) end -= 1;
  return end;
}

/** Takes a reply piece by piece, as the model writes it and not yet masked. */
export interface ReplyStream {
  add(text: string): void;
  /** The pieces so far are void. */
  restart(): Promise<void>;
}

/** Streams a reply's text, holding back whatever later text could still turn into a secret. */
export class MaskedStream {
  private held = '';
  private sent = '';
  private nextTry = lookahead;
  private work = Promise.resolve();

  constructor(
    private readonly redactor: Redactor,
    private readonly onText: (text: string) => void,
    private readonly onRestart?: () => void,
  ) {}

  add(text: string): void {
    // Where a piece can't be masked, it stays held until `finish`.
    this.work = this.work.then(() => this.release(text)).catch(() => undefined);
  }

  async restart(): Promise<void> {
    await this.work;
    if (this.sent) this.onRestart?.();
    this.held = '';
    this.sent = '';
    this.nextTry = lookahead;
  }

  /** Sends whatever is needed for the streamed text to equal the final masked reply. */
  async finish(text: string): Promise<void> {
    await this.work;
    if (!text.startsWith(this.sent)) await this.restart();
    if (text.length > this.sent.length) this.onText(text.slice(this.sent.length));
  }

  private async release(text: string): Promise<void> {
    this.held += text;
    if (this.held.length < this.nextTry) return;
    // Text that can't be released is tried ever more rarely, which keeps the work linear.
    this.nextTry = this.held.length * 1.25;
    // JSON is masked as a value, so it waits for its end.
    if (!this.sent && /^\s*(\{|\[\s*["{[])/.test(this.held)) return;

    const words = this.held.slice(0, lastWordEnd(this.held, this.held.length));
    const isInKeyBlock = words.lastIndexOf('-----BEGIN') > words.lastIndexOf('-----END');
    const cut = lastWordEnd(words, words.length - lookahead);
    if (cut <= 0 || isInKeyBlock) return;
    const whole = await this.redactor.mask(words);
    const head = await this.redactor.mask(words.slice(0, cut));
    if (head + (await this.redactor.mask(words.slice(cut))) !== whole) return;

    this.held = this.held.slice(cut);
    this.sent += head;
    this.nextTry = this.held.length + 8;
    this.onText(head);
  }
}
