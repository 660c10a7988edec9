import { cleanLine } from '../web/page.js';

const yes = /^([✓✔☑✅√●]\uFE0F? ?)?([✓✔☑✅√●]\uFE0F?|yes|true|included|supported|available|ja|oui|sí|是|支持)\.?$/iu;
const no =
  /^([✗✘✕✖❌×]\uFE0F? ?)?([✗✘✕✖❌×]\uFE0F?|no|false|not (included|supported|available)|unsupported|unavailable|nein|non|否|不支持)\.?$/iu;
const synonyms = new Map(Object.entries({ pricing: 'price', cost: 'price', licence: 'license', colour: 'color' }));

export function normaliseValue(text: string): string {
  const value = cleanLine(text);
  if (yes.test(value)) return 'yes';
  return no.test(value) ? 'no' : value;
}

/** Without a closing colon or a footnote mark. */
export function normaliseName(text: string): string {
  return cleanLine(text).replace(/(?<=[\p{L}\d)]) ?([:：*†‡]{1,3}|(\[\d{1,3}\]|(?<=\p{L}{3})\^\d{1,3}):?)$/u, '');
}

/** Equal for names that differ only in case, spacing, hyphens or a plural. "C", "C++" and "C#" stay apart. */
export function nameKey(name: string): string {
  const key = name
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll(' & ', ' and ')
    .replace(/(?<=\p{L}{3}[^s\P{L}])s$/u, '')
    .replace(/(?<=\p{L})[\s_‐‑–-]|\s(?=\p{L})/gu, '');
  return synonyms.get(key) ?? key;
}
