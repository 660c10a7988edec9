import { ModelFailure } from './failure.js';
import { type Billed, filesIn, type Message, type ModelRequest, tokensOfFiles } from './messages.js';
import type { Received, WireReply } from './protocols/protocol.js';
import { countTokens } from './tokens.js';

/** The server's counts, or an estimate where it gave none. */
export function usageOf(request: ModelRequest, wire: Pick<WireReply, 'usage' | 'text' | 'calls' | 'provider'>): Billed {
  const { usage, text, calls, provider } = wire;
  // No request is free, so a count of zero is a count that the server left out.
  const input = usage.input || countInput(request);
  const written = [text, ...calls.flatMap((call) => [call.name, call.arguments]), ...Object.values(provider)];
  const isCounted = usage.output !== undefined && (usage.output > 0 || Boolean(usage.input));
  const output = isCounted ? Number(usage.output) : countTokens(written.join(''));
  const { cacheRead = 0, cacheWrite = 0 } = usage;
  const cache = cacheRead + cacheWrite > 0 && { cache: { read: cacheRead, written: cacheWrite } };
  return { usage: { input, output }, ...cache };
}

/** For a reply that never ended, whose last count may be older than its last words. Nothing where none began. */
export function usageSoFar(request: ModelRequest, { written, usage }: Received): Billed | undefined {
  if (!written && !usage.input && !usage.output) return undefined;
  const output = Math.max(usage.output ?? 0, countTokens(written));
  return usageOf(request, { usage: { ...usage, output }, text: '', calls: [], provider: {} });
}

function countInput({ messages, tools, schema }: ModelRequest): number {
  const words = messages.map((message) => ({ ...message, files: undefined }));
  return countTokens(JSON.stringify([words, tools, schema])) + tokensOfFiles(filesIn(messages));
}

/** The input that no cache had a part in. A few servers leave the cached tokens out of their count of the input. */
export function uncachedInput({ usage, cache }: Billed): number {
  const rest = usage.input - (cache?.read ?? 0) - (cache?.written ?? 0);
  return rest < 0 ? usage.input : rest;
}

// Some servers, as Ollama, drop what doesn't fit their window and answer the rest. Only their count of tokens tells.

/** No server's window is smaller. */
const minWindow = 2_048;
const charsPerToken = 4;
/** These take over half a token each. */
const wideChars = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;

export class Truncated extends ModelFailure {
  constructor(
    message: string,
    readonly counted: number,
  ) {
    super('model_truncated_prompt', message);
  }
}

/** Throws where the server counted too little of the prompt to have read it all. Returns a warning for a count that is no window's. */
export function checkPromptCount(request: ModelRequest, usage: WireReply['usage'], label: string): string | undefined {
  const { input, cacheRead = 0, cacheWrite = 0 } = usage;
  if (!input) return undefined;
  const cached = cacheRead + cacheWrite;
  const isAtWindow = input > 500 && input >= cached && 2 ** Math.ceil(Math.log2(input)) - input < 8;
  // A few servers leave the cached tokens out of their count.
  const counted = isAtWindow ? input : input + cached;
  // Tokenizers differ, so the gap must be wide, unless the count stops right at a usual size of window.
  const isTooLarge = (size: number): boolean => size > minWindow && size * (isAtWindow ? 0.85 : 0.6) > counted;
  const tools = (request.tools ?? []).map(({ description }) => description);
  const text = [...request.messages.flatMap(textsOf), ...tools].join('\n');
  if (!isTooLarge(text.replace(wideChars, '..').length / charsPerToken)) return undefined;
  const size = countTokens(text);
  if (!isTooLarge(size)) return undefined;

  const count = `${label} counted ${input} tokens in a prompt of about ${size}`;
  const remedy =
    "State the model's true window, or enlarge the server's context: for Ollama, set OLLAMA_CONTEXT_LENGTH.";
  // A server that truncates keeps at least half of its window. Less is a made-up count, or only what it had not cached.
  if (!isAtWindow && counted < minWindow / 2) return `${count}, so budgets will count too little.`;
  throw new Truncated(`${count}, so it has dropped a part of it. ${remedy}`, input);
}

function textsOf(message: Message): string[] {
  const calls = message.role === 'assistant' ? (message.toolCalls ?? []) : [];
  return [message.content, ...calls.map((call) => call.arguments)];
}
