import type { ModelConfig } from './config.js';
import { familyOf, hostOf } from './family.js';
import type { Message } from './messages.js';

/** Bedrock refuses a mark for any other model. */
const cachedOnBedrock = /claude-(?!instant|v2|3-(haiku|sonnet|opus|5-sonnet))|amazon\.nova/;

/** OpenAI's own mark, which its models before GPT-5.6 refuse. */
export function takesBreakpoint({ provider, name }: ModelConfig): boolean {
  return /(^|[/:])gpt-(5\.([6-9]|\d\d)|[6-9])/.test(provider?.modelId ?? name);
}

/** Whether the model reuses a shared start only where it is marked. Gemini and most others find it by themselves. */
export function needsCacheMarks(config: ModelConfig): boolean {
  const { provider, name, cache } = config;
  if (cache !== undefined) return cache;
  // Other servers of these models may refuse the mark.
  if (takesBreakpoint(config)) return /^openai\.|(^|\.)api\.openai\.com$/.test(provider?.provider ?? hostOf(config));
  // Gateways that name a model by its maker, as OpenRouter does, pass the marks on.
  if (!provider) return /^~?anthropic\//.test(name);
  return provider.provider.includes('bedrock') ? cachedOnBedrock.test(provider.modelId) : familyOf(config) === 'claude';
}

/**
 * The indexes of the messages that end a start which later requests share: at most three, of the four that Anthropic
 * allows. Writing to the cache costs extra, so a question that is asked once gets a mark only on its system prompt.
 */
export function placeCacheMarks(config: ModelConfig, messages: Message[], hasTools: boolean): number[] {
  const system = messages.findLastIndex(({ role }) => role === 'system');
  // OpenAI marks the end of each request by itself.
  if (takesBreakpoint(config)) return system < 0 ? [] : [system];
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  // The end of the request before this one, since a provider looks back only some blocks from a mark.
  const ends = hasTools || lastReply >= 0 ? [lastReply - 1, messages.length - 1] : [];
  return [...new Set([system, ...ends])].filter((index) => index >= 0);
}
