import { headOf } from '../../platform/model/tokens.js';

export interface Excerpt {
  note: string;
  text?: string;
}

const maxSearchChars = 200;
const maxMatches = 10;
const charsAround = 200;

export function pageOf(text: string, offset: number, tokens: number): Excerpt {
  if (offset >= text.length) return { note: `The result has only ${text.length} characters.` };
  const page = headOf(text.slice(offset), tokens);
  const end = offset + page.length;
  const rest = end < text.length ? `The next page is at offset ${end}.` : 'That is the end.';
  return { note: `Characters ${offset} to ${end} of ${text.length}. ${rest}`, text: page };
}

/** The places that hold the phrase, in any case, each with its offset. */
export function searchIn(text: string, phrase: string, offset: number, tokens: number): Excerpt {
  const literal = new RegExp(phrase.slice(0, maxSearchChars).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi');
  literal.lastIndex = offset;
  const places: string[] = [];
  let listed = '';
  for (let match = literal.exec(text); match; match = literal.exec(text)) {
    const end = literal.lastIndex + charsAround;
    places.push(`At ${match.index}: ${text.slice(Math.max(0, match.index - charsAround), end)}`);
    const longer = places.join('\n\n');
    if (places.length > maxMatches || (listed && headOf(longer, tokens) !== longer)) {
      return { note: `There are more matches from offset ${match.index}.`, text: wellFormed(listed) };
    }
    listed = longer;
  }
  if (!listed) return { note: 'No match. The search is for the exact text, so try one word.' };
  return { note: 'These are all the matches.', text: wellFormed(listed) };
}

/** A slice may have parted a surrogate pair, which some servers refuse. */
function wellFormed(text: string): string {
  return Buffer.from(text).toString();
}
