import type { AssistantMessage, Message, Reply } from '../platform/model/messages.js';
import { readJson, withoutThinking } from '../platform/model/read-json.js';
import { isJsonText } from '../platform/redaction/map-strings.js';
import type { Redactor } from '../platform/redaction/redactor.js';

export async function maskMessages(redactor: Redactor, messages: Message[]): Promise<Message[]> {
  const masked: Message[] = [];
  for (const message of messages) {
    if (message.role === 'assistant') masked.push(await maskAssistant(redactor, message));
    else masked.push({ ...message, content: await maskPrompt(redactor, message.content) });
  }
  return masked;
}

export async function maskReply(
  redactor: Redactor,
  reply: Reply,
  mask?: (text: string) => Promise<string>,
): Promise<Reply> {
  const own = mask && !reply.message.toolCalls && { ...reply.message, content: await mask(reply.message.content) };
  const message = own || (await maskAssistant(redactor, reply.message));
  return { ...reply, message, text: message.content };
}

/** A prompt quotes data as lines of JSON. Read as prose, their escapes and quotes would become parts of masked values. */
async function maskPrompt(redactor: Redactor, text: string): Promise<string> {
  const pieces = [''];
  for (const line of isJsonText(text) ? [text] : text.split(/(?<=\n)/)) {
    if (isJsonText(line)) pieces.push(line, '');
    else pieces[pieces.length - 1] += line;
  }
  return (await redactor.mask(pieces)).join('');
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
export async function maskWritten(redactor: Redactor, text: string): Promise<string> {
  // With `cutOff`, only a text that is exactly one JSON value is accepted.
  const read = readJson(text, { cutOff: true });
  if (read.ok && (await redactor.mask(read.value)) === read.value) return text;
  // The text is edited in place, because writing the value out again would round its large integers.
  return redactor.mask(read.ok ? withoutThinking(text) : text);
}
