import type { AssistantMessage, Message, Reply } from '../platform/model/messages.js';
import { readJson } from '../platform/model/read-json.js';
import type { Redactor } from '../platform/redaction/redactor.js';

export async function maskMessages(redactor: Redactor, messages: Message[]): Promise<Message[]> {
  const masked: Message[] = [];
  for (const message of messages) {
    if (message.role === 'assistant') masked.push(await maskAssistant(redactor, message));
    else masked.push({ ...message, content: await redactor.mask(message.content) });
  }
  return masked;
}

export async function maskReply(redactor: Redactor, reply: Reply): Promise<Reply> {
  const message = await maskAssistant(redactor, reply.message);
  return { ...reply, message, text: message.content };
}

/** Leaves the provider's fields alone: they are signed, and come from a model that saw only masked text. */
async function maskAssistant(redactor: Redactor, message: AssistantMessage): Promise<AssistantMessage> {
  const masked = { ...message, content: await maskWritten(redactor, message.content) };
  if (!message.toolCalls) return masked;
  const toolCalls = [];
  for (const call of message.toolCalls)
    toolCalls.push({ ...call, arguments: await maskWritten(redactor, call.arguments) });
  return { ...masked, toolCalls };
}

/** JSON is masked as a value, where no escape hides a secret and no placeholder breaks the syntax. */
async function maskWritten(redactor: Redactor, text: string): Promise<string> {
  // As if cut off, so that only a text that is exactly one JSON value is read.
  const read = readJson(text, { cutOff: true });
  if (!read.ok) return redactor.mask(text);
  const masked = await redactor.mask(read.value);
  return masked === read.value ? text : JSON.stringify(masked);
}

/** Characters held back, in which a secret with spaces in it can still show itself. */
const lookahead = 48;
const wordEnd = /[\s，。；！？、]/;

function lastWordEnd(text: string, before: number): number {
  let end = before;
  while (end > 0 && !wordEnd.test(text.charAt(end - 1))) end -= 1;
  return end;
}

/** Passes a reply's text on as it comes, but only what masking can no longer change. */
export class MaskedStream {
  private held = '';
  private heard = '';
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
    if (this.heard) this.onRestart?.();
    this.held = '';
    this.heard = '';
    this.nextTry = lookahead;
  }

  /** Makes what was heard equal to the masked reply that stands. */
  async finish(text: string): Promise<void> {
    await this.work;
    if (!text.startsWith(this.heard)) await this.restart();
    if (text.length > this.heard.length) this.onText(text.slice(this.heard.length));
  }

  private async release(text: string): Promise<void> {
    this.held += text;
    if (this.held.length < this.nextTry) return;
    // Text that can't be released is tried ever more rarely, which keeps the work linear.
    this.nextTry = this.held.length * 1.25;
    // JSON is masked as a value, so it waits for its end.
    if (!this.heard && /^\s*(\{|\[\s*["{[])/.test(this.held)) return;

    const words = this.held.slice(0, lastWordEnd(this.held, this.held.length));
    const isInKeyBlock = words.lastIndexOf('-----BEGIN') > words.lastIndexOf('-----END');
    const cut = lastWordEnd(words, words.length - lookahead);
    if (cut <= 0 || isInKeyBlock) return;
    const whole = await this.redactor.mask(words);
    const head = await this.redactor.mask(words.slice(0, cut));
    if (head + (await this.redactor.mask(words.slice(cut))) !== whole) return;

    this.held = this.held.slice(cut);
    this.heard += head;
    this.nextTry = this.held.length + 8;
    this.onText(head);
  }
}
