import { megabytes } from '../../core/attachments.js';
import { YnuoError } from '../../core/errors.js';
import { ceilings } from '../../core/limits.js';
import { tokensPerImage } from '../../platform/media-types.js';
import {
  type AssistantMessage,
  filesIn,
  type Message,
  type Reply,
  replaceFiles,
  type ShownFile,
} from '../../platform/model/messages.js';
import { readJson, withoutThinking } from '../../platform/model/read-json.js';
import { isJsonText } from '../../platform/redaction/map-strings.js';
import type { Redactor } from '../../platform/redaction/redactor.js';
import { fileRef } from '../../platform/store/values/files.js';
import type { TaskContext } from '../task-context.js';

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

// A question names its images and PDFs by handle. Their bytes join it only on its way to the model.

const maxImages = 8;
const imageHandles = /\bimage-[\da-f]{12}\b/g;

export function imageHandle(sha256: string): string {
  return `image-${sha256.slice(0, 12)}`;
}

/** The first images that these results name and `tokens` has room for. A handle that was made up leads to no file. */
export function imagesIn(results: string[], tokens: number): ShownFile[] {
  const max = Math.min(maxImages, Math.floor(tokens / tokensPerImage));
  const ids = new Set(results.flatMap((text) => text.match(imageHandles) ?? []));
  return [...ids].slice(0, Math.max(0, max)).map((id) => ({ id, tokens: tokensPerImage, optional: true }));
}

export async function withFileContents(task: TaskContext, messages: Message[]): Promise<Message[]> {
  const files = filesIn(messages);
  if (files.length === 0) return messages;
  const contents = new Map<string, ShownFile['content']>();
  let room = ceilings.attachmentsBytes;
  // Those that must be shown come first, and then the latest.
  for (const { id, optional } of files.toReversed().sort((a, b) => Number(!b.optional) - Number(!a.optional))) {
    if (contents.has(id)) continue;
    const ref = task.attachments.find((attachment) => attachment.id === id)?.ref ?? fileRef(task.record.root, id);
    const content = await task.store.files.getBase64(ref);
    const size = content ? Buffer.byteLength(content.data, 'base64') : 0;
    if (size > room && !optional) {
      const message = `The task's images and PDFs have more than ${megabytes(ceilings.attachmentsBytes)} together, which is too much for one request to a model. Send fewer or smaller ones.`;
      throw new YnuoError('attachment_too_large', message);
    }
    if (size > room) continue;
    room -= size;
    contents.set(id, content);
  }
  return replaceFiles(messages, (file) => {
    const content = contents.get(file.id);
    return content && { ...file, content };
  });
}
