import { clip } from './json.js';

/** Foreign text as one line that the Temporal UI, which renders Markdown, shows as it is. */
export function markdownLine(text: string, length: number): string {
  const visible = text.replace(/\s+/g, ' ').replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '\uFFFD');
  // An underscore inside a word is no emphasis, and most tool names have one.
  return clip(visible.trim(), length).replace(
    /[\\`*~[\]<>&|#]|(?<![a-z\d])_|_(?![a-z\d])|^[-+]|(?<=^\d+)[.)]/gi,
    '\\$&',
  );
}

/** A workflow's or an activity's summary, within the 400 bytes that the server takes. */
export function summaryLine(text: string): string {
  return markdownLine(text, 120);
}
