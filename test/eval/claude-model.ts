import { createAnthropic } from '@ai-sdk/anthropic';

export default {
  provider: createAnthropic({ baseURL: process.env.MODEL_URL, apiKey: 'key-of-the-model' })('claude-sonnet-4-5'),
  prices: { input: 3, output: 6, cachedInput: 0.3 },
};
