import type { ModelConfig } from './config.js';
import { familyOf } from './family.js';
import type { Message } from './messages.js';

/** Bedrock refuses a mark for any other model. */
const cachedOnBedrock = /claude-(?!instant|v2|3-(haiku|sonnet|opus|5-sonnet))|amazon\.nova/;

/** Whether the model caches only what is marked. OpenAI, Gemini and most others cache by themselves. */
export function needsCacheMarks(config: ModelConfig): boolean {
  const { provider, name, cache } = config;
  if (cache !== undefined) return cache;
  // Gateways that name a model by its maker, as OpenRouter does, pass the marks on.
  if (!provider) return /^~?anthropic\//.test(name);
  return provider.provider.includes('bedrock') ? cachedOnBedrock.test(provider.modelId) : familyOf(config) === 'claude';
}

/**
 * The indexes of the messages that end a start which later requests share: at most three, of the four that Anthropic
 * allows. Writing to the cache costs extra, so a question that is asked once gets a mark only on its system prompt.
 */
export function placeCacheMarks(messages: Message[], hasTools: boolean): number[] {
  const system = messages.findLastIndex(({ role }) => role === 'system');
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  // The end of the request before this one, since a provider looks back only some blocks from a mark.
  const ends = hasTools || lastReply >= 0 ? [lastReply - 1, messages.length - 1] : [];
  return [...new Set([system, ...ends])].filter((index) => index >= 0);
}
