import { hasCode, YnuoError } from '../../core/errors.js';
import { asText, isObject, type Json } from '../../core/json.js';
import type { Role } from '../../platform/model/config.js';
import { fence, filesIn, type Message, type ShownFile, tokensOfFiles } from '../../platform/model/messages.js';
import { countTokens, shareOut, shortenToTokens, tokensOf } from '../../platform/model/tokens.js';
import { type ModelCaller, windowFor } from '../models/ask-model.js';
import { askStructured, type StructuredRequest } from '../models/ask-structured.js';
import type { TaskContext } from '../task-context.js';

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

const tokensAroundSection = 30;
const minTokensPerSection = 40;
const maxTokensAlwaysSent = 200;

/** The prompt in about `tokens` tokens. Small sections stay whole, and large ones share what is left equally. */
export function renderPrompt({ system, sections }: Prompt, tokens: number): Message[] {
  const shown = sections.filter(({ value, data }) => value !== undefined && (data || !isEmpty(value)));
  const sized = shown.map((section) => ({
    section,
    wanted: Math.min(tokensOf(asText(section.value), tokens), section.maxTokens ?? tokens),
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
  if (tokensOf(whole, tokens) <= tokens) return whole;
  onCut?.();
  return shorten ? shorten(tokens) : shortenToTokens(value as Json, tokens);
}

function isEmpty(value: unknown): boolean {
  return value === '' || ((Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0);
}

const maxShrinks = 3;
const minReplyTokens = 512;
/** A higher output cap is not sent: providers refuse one above their own limit, and the model stops by itself. */
const maxOutputCap = 8_192;

export interface FittedRequest {
  messages: Message[];
  maxOutputTokens?: number;
}

/** Sends a prompt fitted to the role's window, and a smaller one where the server still finds it too long. */
export async function withFittedPrompt<T>(
  task: TaskContext,
  { role, prompt, replyTokens }: { role: Role; prompt: Prompt; replyTokens: number },
  send: (request: FittedRequest) => Promise<T>,
): Promise<T> {
  const masked = await maskPrompt(task, prompt);
  const { window, reserve } = windowFor(task, role);
  // A reasoning model spends output tokens before it writes, so the cap grows with the window.
  const cap = Math.max(minReplyTokens, Math.min(reserve, Math.max(replyTokens, Math.floor(window / 8))));
  let tokens = window - reserve;
  for (let shrinks = 0; ; shrinks += 1) {
    const messages = renderPrompt(masked, tokens);
    try {
      return await send({ messages, maxOutputTokens: cap > maxOutputCap ? undefined : cap });
    } catch (error) {
      if (!hasCode(error, 'context_too_long') || shrinks === maxShrinks) throw error;
      const fixed = countTokens(prompt.system);
      tokens = fixed + Math.floor((contentTokens(messages) - fixed) / 2);
    }
  }
}

/** `askStructured` with a prompt that is fitted to the caller's window. */
export function askStructuredFitted<T>(
  task: TaskContext,
  caller: ModelCaller,
  { prompt, replyTokens, ...request }: Omit<StructuredRequest<T>, 'messages'> & { prompt: Prompt; replyTokens: number },
): Promise<T> {
  return withFittedPrompt(task, { role: caller.role, prompt, replyTokens }, (fitted) =>
    askStructured(task, caller, { ...request, ...fitted }),
  );
}

/** The tokens that `withFittedPrompt` would send first. */
export async function promptTokens(task: TaskContext, role: Role, prompt: Prompt): Promise<number> {
  const { window, reserve } = windowFor(task, role);
  const messages = renderPrompt(await maskPrompt(task, prompt), window - reserve);
  return contentTokens(messages) + tokensOfFiles(filesIn(messages), window - reserve);
}

/** The tokens that the prompt's sections may still grow by before any is cut. */
export async function promptRoom(task: TaskContext, role: Role, prompt: Prompt): Promise<number> {
  const { window, reserve } = windowFor(task, role);
  const left =
    window - reserve - (await promptTokens(task, role, prompt)) - prompt.sections.length * tokensAroundSection;
  // Texts count a little differently once they are joined.
  return Math.floor(left * 0.95);
}

function contentTokens(messages: Message[]): number {
  return messages.reduce((sum, message) => sum + countTokens(message.content), 0);
}

// Masked before anything is cut, because half a secret is no longer recognised as one.
async function maskPrompt(task: TaskContext, { system, sections }: Prompt): Promise<Prompt> {
  const values = await task.redactor.mask(sections.map((section) => section.value));
  return { system, sections: sections.map((section, index) => ({ ...section, value: values[index] })) };
}
