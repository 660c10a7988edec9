import { YnuoError } from '../core/errors.js';
import { asText, isObject, type Json } from '../core/json.js';
import { fence } from '../platform/model/fence.js';
import { tokensOfFiles } from '../platform/model/files.js';
import type { Message, ShownFile } from '../platform/model/messages.js';
import { shareOut, shortenToTokens, tokensUpTo } from '../platform/model/shorten.js';
import { countTokens } from '../platform/model/tokens.js';

export interface Section {
  title: string;
  /** A section without a value, or with an empty one, is left out unless it is `data`. */
  value: unknown;
  /** Text that tools or other models wrote, which is fenced. */
  data?: boolean;
  /** A cap that holds however large the window is. */
  maxTokens?: number;
  /** Shortens the value better than `shortenToTokens` can. */
  shorten?(tokens: number): string;
  /** Images and PDFs that go with it. */
  files?: ShownFile[];
  /** Called if the value does not fit whole. */
  onCut?(): void;
  /** It is served first, and the request fails if it doesn't fit. */
  isVital?: boolean;
}

export interface Prompt {
  system: string;
  sections: Section[];
}

export const tokensAroundSection = 30;
const minTokensPerSection = 40;
const maxTokensAlwaysSent = 200;

/** The prompt in about `tokens` tokens. Small sections stay whole, and large ones share what is left equally. */
export function renderPrompt({ system, sections }: Prompt, tokens: number): Message[] {
  const shown = sections.filter(({ value, data }) => value !== undefined && (data || !isEmpty(value)));
  const sized = shown.map((section) => ({
    section,
    wanted: Math.min(tokensUpTo(asText(section.value), tokens), section.maxTokens ?? tokens),
    text: '',
  }));
  const files = shown.flatMap((section) => section.files ?? []);
  let room = tokens - tokensOfFiles(files, tokens) - countTokens(system) - shown.length * tokensAroundSection;
  for (const { section, wanted } of sized.filter((entry) => entry.section.isVital)) {
    room -= wanted;
    if (room >= 0 || wanted <= maxTokensAlwaysSent) continue;
    const remedy = 'Shorten it, send its data as an attachment, or use a model with a larger window.';
    throw new YnuoError('context_too_long', `"${section.title}" does not fit the model's window whole. ${remedy}`);
  }
  const sizes = sized.flatMap(({ section, wanted }) => (section.isVital ? [] : [wanted]));
  const share = Math.max(minTokensPerSection, shareOut(sizes, room));
  for (const entry of sized)
    entry.text = textOf(entry.section, entry.section.isVital ? entry.wanted : Math.min(entry.wanted, share));
  const parts = sized.map(({ section, text }) =>
    section.data ? fence(section.title, text) : `${section.title}:\n${text}`,
  );
  return [
    { role: 'system', content: system },
    { role: 'user', content: parts.join('\n\n'), ...(files.length > 0 && { files }) },
  ];
}

function textOf({ value, shorten, onCut }: Section, tokens: number): string {
  const whole = asText(value);
  if (tokensUpTo(whole, tokens) <= tokens) return whole;
  onCut?.();
  return shorten ? shorten(tokens) : shortenToTokens(value as Json, tokens);
}

function isEmpty(value: unknown): boolean {
  return value === '' || ((Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0);
}
