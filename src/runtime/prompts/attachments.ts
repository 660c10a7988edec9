import { LRUCache } from 'lru-cache';
import { kindOf } from '../../platform/media-types.js';
import type { Role } from '../../platform/model/config.js';
import type { ShownFile } from '../../platform/model/messages.js';
import { cutMark } from '../../platform/model/tokens.js';
import type { StoredAttachment } from '../../platform/store/values/files.js';
import { windowFor } from '../models/ask-model.js';
import type { TaskContext } from '../task-context.js';
import type { Section } from './fit-prompt.js';

export const attachmentsTitle = 'Files that the user attached. To give one to a tool, pass its ID';

/** Those of earlier tasks are shown again for this many turns, the latest first, within a share of the window. */
const earlier = { turns: 3, share: 0.15 };
const textShare = 0.3;
/** Masking holds up the worker, and no window has room for more. */
const maxTextChars = 2_000_000;
/** Masked beyond the cut, since half of a secret would not be recognised. */
const marginChars = 20_000;

export const maskedTexts = new LRUCache<string, string>({
  maxSize: 16_000_000,
  sizeCalculation: (text) => text.length + 1,
});

export interface AttachmentPrompt {
  /** A line for each attachment. */
  list: string[];
  texts: { handle: string; text: string }[];
  files: ShownFile[];
}

export async function attachmentPrompt(task: TaskContext, role: Role): Promise<AttachmentPrompt> {
  const prompt: AttachmentPrompt = { list: [], texts: [], files: [] };
  if (task.attachments.length === 0) return prompt;
  let room = windowFor(task, role).window * earlier.share;
  for (const attachment of task.attachments.toReversed()) {
    const { id, name, mediaType, size, tokens, turnsAgo } = attachment;
    const kind = kindOf(mediaType);
    const isShown = kind !== 'other' && (!turnsAgo || (turnsAgo <= earlier.turns && tokens <= room));
    if (isShown && turnsAgo) room -= tokens;
    if (isShown && kind === 'text') prompt.texts.unshift({ handle: id, text: await attachedText(task, attachment) });
    else if (isShown) prompt.files.unshift({ id, tokens, ...(turnsAgo && { optional: true }) });
    const notes = [mediaType, `${size} bytes`, turnsAgo && 'from an earlier turn', !isShown && 'not shown to you'];
    prompt.list.unshift(`${id}: ${JSON.stringify(name)} (${notes.filter(Boolean).join(', ')})`);
  }
  return prompt;
}

export async function attachmentSections(task: TaskContext, role: Role): Promise<Section[]> {
  const { list, texts, files } = await attachmentPrompt(task, role);
  if (list.length === 0) return [];
  const maxTokens = Math.floor((windowFor(task, role).window * textShare) / texts.length);
  return [
    { title: attachmentsTitle, value: list.join('\n'), data: true, files },
    ...texts.map(({ handle, text }) => ({ title: handle, value: text, data: true, maxTokens })),
  ];
}

export async function decodeFile({
  mediaType,
  bytes,
}: {
  mediaType: string;
  bytes: Buffer;
}): Promise<string | undefined> {
  const { decodeText } = await import('../../platform/decode-text.js');
  return decodeText(bytes, /charset=["']?([\w:.-]+)/i.exec(mediaType)?.[1]);
}

/** A text file, decoded and masked. */
export async function attachedText(task: TaskContext, { ref }: StoredAttachment): Promise<string> {
  const key = `${task.record.root}:${task.record.agent}:${ref}`;
  const cached = maskedTexts.get(key);
  if (cached !== undefined) return cached;
  const file = await task.store.files.get(ref);
  if (!file) return '(This file is no longer stored.)';
  const whole = await decodeFile(file);
  // Earlier releases took such files.
  if (whole === undefined)
    return '(This file is not UTF-8 text, so it cannot be shown. Ask for it to be sent as UTF-8.)';
  const masked = await task.redactor.maskIncoming(whole.slice(0, maxTextChars + marginChars));
  const isCut = whole.length > maxTextChars + marginChars;
  const text = isCut ? `${masked.slice(0, -marginChars)}[… the rest, which only a tool can read, ${cutMark}` : masked;
  maskedTexts.set(key, text);
  return text;
}
