import { digestText } from '../digest.js';

/** Marks text as data, unchanged. Text that has a fence in it gets a tag from its own hash, which it cannot contain. */
export function fence(label: string, text: string): string {
  const tag = /<\s*(?:\/\s*)?data/i.test(text) ? `data-${digestText(text).slice(0, 16)}` : 'data';
  return `<${tag} label="${label.replace(/[<>"\p{Cc}]/gu, ' ')}">\n${text}\n</${tag}>`;
}
