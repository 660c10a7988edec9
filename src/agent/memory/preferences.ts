import { clip } from '../../core/json.js';
import type { NoteDraft } from '../../platform/store/notes.js';
import type { StatedPreference } from './prompts/preferences.js';

const cues =
  /\b(?:prefer\w*|always|never|usually|from now on|from here on|going forward|in (?:the )?future|next time|every time|whenever|by default|remember|keep in mind|call me|no longer|any ?more|allergic|favou?rite|i(?:'d| would)? (?:really )?(?:rather|like(?! to| you)|love|hate|dislike|(?:do not|don['’]t) (?:like|want|eat)))\b|以后|今后|往后|总是|一律|每次|默认|记住|喜欢|偏好|习惯|讨厌|叫我|永远|不要再|别再|过敏/i;
const clauseEnd = /[,;!?\n，。；！？]|\.(?=\s|$)/;
const maxQuoteChars = 300;
const maxPassageChars = 1_000;
const maxPassages = 8;

/** The lines that may state a lasting preference. Only they are worth a model call. */
export function passagesWithCue(texts: string[]): string[] {
  const lines = texts.flatMap((text) => text.split('\n')).filter((line) => cues.test(line));
  const passages = lines.flatMap((line) =>
    line.length > maxPassageChars ? line.split(/(?<=[.!?] |[。！？])/) : [line],
  );
  return passages.filter((passage) => passage.length <= maxPassageChars && cues.test(passage)).slice(0, maxPassages);
}

function plain(text: string): string {
  return text.replace(/[^\S\n]+/g, ' ').replace(/[‘’]/g, "'");
}

/** The whole clauses that hold the quote, so that a quote cannot leave out a "never" or an "unless". */
function clausesAround(quote: string, said: string): string | undefined {
  const wanted = plain(quote)
    .trim()
    .replace(/[.!。！]$/, '');
  const text = plain(said);
  const escaped = wanted.replace(/[^\p{L}\p{N} ]/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);
  const found = wanted.length > 1 && new RegExp(escaped, 'iu').exec(text);
  if (!found) return undefined;
  const before = text.slice(0, found.index).split(clauseEnd).at(-1);
  const [after] = text.slice(found.index + found[0].length).split(clauseEnd, 1);
  return `${before}${found[0]}${after}`.trim();
}

/** Keeps the preferences that the user did state, in the user's own words. */
export function verifiedPreferences(stated: StatedPreference[], said: string[]): NoteDraft[] {
  return stated.flatMap(({ topic, quote, everyTask }): NoteDraft[] => {
    const words = topic.toLowerCase().replace(/[\s_-]+/g, ' ');
    const subject = clip(words.trim(), 60);
    const text = quote.length <= maxQuoteChars && said.map((passage) => clausesAround(quote, passage)).find(Boolean);
    if (!subject || !text || text.length > maxQuoteChars) return [];
    return [{ kind: 'preference', subject, text, about: subject, standing: everyTask }];
  });
}
