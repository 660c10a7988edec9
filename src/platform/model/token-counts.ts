import { filesIn, tokensOfFiles } from './files.js';
import type { Billed, ModelRequest } from './messages.js';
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
