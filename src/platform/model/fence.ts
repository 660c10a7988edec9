import { digestText } from '../digest.js';

/** Wraps untrusted text in a data tag. If the text could close that tag, the tag gets the text's hash as a suffix. */
export function fence(label: string, text: string): string {
  const tag = /<\s*(?:\/\s*)?data/i.test(text) ? `data-${digestText(text).slice(0, 16)}` : 'data';
  return `<${tag} label="${label.replace(/[<>"\p{Cc}]/gu, ' ')}">\n${text}\n</${tag}>`;
}
