import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Redactor } from '../platform/redaction/redactor.js';

/** How many characters are held back, so that a secret containing spaces is recognised before any of it is sent. */
const lookahead = 48;

const wordEnd = /[\s，。；！？、]/;

function lastWordEnd(text: string, before: number): number {
  let end = before;
  while (end > 0 && !wordEnd.test(text.charAt(end - 1))) end -= 1;
  return end;
}

/** Ordinary words, with none of the digits and signs that secrets and their labels are made of. */
const leadingProse = /^[\p{L}\p{M}\s,.!?'’，。；！？、]*/u;

/** Takes a reply piece by piece, as the model writes it and not yet masked. */
export interface ReplyStream {
  add(text: string): void;
  /** The pieces so far are void. */
  restart(): Promise<void>;
}

/** Enough for the first words of an answer, also behind the start of a planner's JSON. */
const charsUnbatched = 100;

/** Gives the stream a reply's first pieces at once, and then all that come in one turn of the event loop as one. */
export async function inBatches<T>(
  stream: ReplyStream | undefined,
  read: (onText?: (text: string) => void) => Promise<T>,
): Promise<T> {
  if (!stream) return read();
  let [batch, chars] = ['', 0];
  let passing: Promise<void> | undefined;
  const pass = (): void => {
    stream.add(batch);
    [batch, chars, passing] = ['', chars + batch.length, undefined];
  };
  try {
    return await read((text) => {
      batch += text;
      if (chars < charsUnbatched) return pass();
      if (passing) return;
      passing = nextTurn().then(pass);
      // It is awaited below.
      passing.catch(() => {});
    });
  } finally {
    await passing;
  }
}

/** Streams a reply's text, holding back whatever later text could still turn into a secret. */
export class MaskedStream {
  private held = '';
  private sent = '';
  private nextTry = lookahead;
  /** The last words that were sent unmasked, which may turn out to be the label of a secret. */
  private context = '';
  private masksPhrases?: boolean;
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
    this.context = '';
    this.nextTry = lookahead;
  }

  /** Sends whatever is needed for the streamed text to equal the final masked reply. */
  async finish(text: string): Promise<void> {
    await this.work;
    if (!text.startsWith(this.sent)) await this.restart();
    if (text.length > this.sent.length) this.onText(text.slice(this.sent.length));
  }

  /** Most of an answer is prose, which need not wait for what follows it. */
  private async releaseProse(): Promise<void> {
    const prose = leadingProse.exec(this.held.slice(0, lookahead * 8))?.[0] ?? '';
    const words = prose.slice(0, lastWordEnd(prose, prose.length));
    if (words === '') return;
    this.masksPhrases ??= await this.redactor.masksPhrases();
    if (this.masksPhrases || (await this.maskNext(words)) !== words) return;
    this.held = this.held.slice(words.length);
    this.sent += words;
    this.context = (this.context + words).slice(-lookahead);
    this.onText(words);
  }

  /** Masks the text that follows what was sent. Returns nothing where masking reaches back into that. */
  private async maskNext(text: string): Promise<string | undefined> {
    const masked = await this.redactor.mask(this.context + text);
    return masked.startsWith(this.context) ? masked.slice(this.context.length) : undefined;
  }

  private async release(text: string): Promise<void> {
    this.held += text;
    await this.releaseProse();
    if (this.held.length < this.nextTry) return;
    // Text that can't be released is tried ever more rarely, which keeps the work linear.
    this.nextTry = this.held.length * 1.25;
    // JSON is masked as a value, so it waits for its end.
    if (!this.sent && /^\s*(\{|\[\s*["{[])/.test(this.held)) return;

    const words = this.held.slice(0, lastWordEnd(this.held, this.held.length));
    const isInKeyBlock = words.lastIndexOf('-----BEGIN') > words.lastIndexOf('-----END');
    const cut = lastWordEnd(words, words.length - lookahead);
    if (cut <= 0 || isInKeyBlock) return;
    const whole = await this.maskNext(words);
    const head = await this.maskNext(words.slice(0, cut));
    if (head === undefined || head + (await this.redactor.mask(words.slice(cut))) !== whole) return;

    this.held = this.held.slice(cut);
    this.sent += head;
    this.context = '';
    this.nextTry = this.held.length + 8;
    this.onText(head);
    await this.releaseProse();
  }
}
