import { clip } from '../../core/json.js';
import type { NoteDraft } from '../../platform/store/notes.js';

const maxTextChars = 2_000;
const maxSentences = 16;
const segmenter = new Intl.Segmenter('en', { granularity: 'sentence' });

function sentencesOf(text: string): string[] {
  return Array.from(segmenter.segment(text), ({ segment }) => segment.trim()).filter(Boolean);
}

/** A text whole, and then by sentence: one sentence that matches is lost in the whole of a long text. */
export function passagesOf(text: string): string[] {
  const whole = clip(text.trim(), maxTextChars);
  return [...new Set([whole, ...sentencesOf(whole).slice(0, maxSentences)])];
}

export function passagesOfNote({ text, about }: NoteDraft): string[] {
  return about ? [...passagesOf(text), about] : passagesOf(text);
}
