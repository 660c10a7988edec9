import { termsOf } from '../../platform/search/terms.js';

const breaks = /[.!?,;](?=\s)|[\n。！？；，]|\b(?:and|then|also|but)\b/i;

/** The sentences and clauses of a text, each of which may call for a tool of its own. */
export function clausesOf(text: string): string[] {
  const clauses = new Set(text.split(breaks).map((clause) => clause.trim()));
  return [...clauses].filter((clause) => termsOf(clause).length > 0);
}
