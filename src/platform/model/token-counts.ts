import { filesIn, tokensOfFiles } from './files.js';
import type { ModelRequest, Reply } from './messages.js';
import type { WireReply } from './protocols/protocol.js';
import { countTokens } from './tokens.js';

/** No server's window is smaller. */
const minWindow = 2_048;
const charsPerToken = 4;

/** The server's counts, or an estimate where it gave none. */
export function usageOf(request: ModelRequest, wire: WireReply): Pick<Reply, 'usage' | 'cache'> {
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

function countInput({ messages, tools, schema }: ModelRequest): number {
  const words = messages.map((message) => ({ ...message, files: undefined }));
  return countTokens(JSON.stringify([words, tools, schema])) + tokensOfFiles(filesIn(messages));
}

/** The input that no cache had a part in. A few servers leave the cached tokens out of their count of the input. */
export function uncachedInput({ usage, cache }: Pick<Reply, 'usage' | 'cache'>): number {
  const rest = usage.input - (cache?.read ?? 0) - (cache?.written ?? 0);
  return rest < 0 ? usage.input : rest;
}

/** The size of a prompt of which the server counted too little to have read it all, as Ollama does past its window. */
export function sizeIfTruncated({ messages }: ModelRequest, counted: number): number | undefined {
  // Tokenizers differ, so the gap must be wide, unless the count stops right at a usual size of window.
  const share = 2 ** Math.ceil(Math.log2(counted)) - counted < 8 ? 0.85 : 0.6;
  const isTooLarge = (size: number): boolean => size > minWindow && size * share > counted;
  const text = messages.map(({ content }) => content).join('\n');
  if (!isTooLarge(text.length / charsPerToken)) return undefined;
  const size = countTokens(text);
  return isTooLarge(size) ? size : undefined;
}
