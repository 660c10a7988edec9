import type { ModelConfig } from './config.js';
import { endpointOf } from './endpoint.js';

const signs = {
  claude: /claude|anthropic/i,
  gemini: /gemini|generativelanguage\.googleapis/i,
  deepseek: /deepseek/i,
  mistral: /(mi[sx]|minis|codes|devs|magis|pix)tral/i,
};

export type Family = keyof typeof signs;

export function hostOf(config: ModelConfig): string {
  return config.provider ? '' : new URL(endpointOf(config).baseURL).hostname;
}

/** Whose rules a request must keep, as far as the names tell. They hold behind a gateway too. */
export function familyOf(config: ModelConfig): Family | undefined {
  const names = config.provider ? [config.provider.modelId, config.provider.provider] : [config.name, hostOf(config)];
  return (Object.keys(signs) as Family[]).find((family) => names.some((name) => signs[family].test(name)));
}
