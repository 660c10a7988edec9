import { clip } from './json.js';

const prose = /^(?!\d+[.)])(?:[\p{L}\p{M}\p{N} ,.;?!'%，。、：？！…]|:(?!\S)|(?<=[a-z\d])[-_](?=[a-z\d]))*$/iu;

/** Foreign text as one line that the Temporal UI, which renders Markdown, shows as it is. */
export function markdownLine(text: string, length: number): string {
  const visible = text.replace(/\s+/g, ' ').replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '\uFFFD');
  const line = clip(visible.trim().replace(/`(?=`)/g, '` '), length);
  if (prose.test(line)) return line;
  // Backslashes would not stop the UI from making links, or from curling the quotes of JSON.
  return line.includes('`') ? `\`\` ${line} \`\`` : `\`${line}\``;
}

/** Characters of a summary. The server takes 400 bytes, and a character may need three. */
export const summaryChars = 120;

/** JSON for a fenced block, which none of its lines can close. What can't be seen is escaped, so it still parses the same. */
export function markdownJson(value: unknown, length: number): string {
  const spell = (unseen: string): string =>
    unseen.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const write = (indent: number): string =>
    JSON.stringify(value, null, indent).replace(/[\p{Cf}\u007f-\u009f\u2028\u2029]/gu, spell);
  return write(2).length <= length ? write(2) : write(0);
}
