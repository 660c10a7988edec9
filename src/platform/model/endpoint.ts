import { YnuoError } from '../../core/errors.js';
import { isBaseUrl, type ModelConfig } from './config.js';

export interface Endpoint {
  baseURL: string;
  apiKey?: string;
  /** Whether the `OPENAI_*` variables are meant for this server. */
  usesEnvironment: boolean;
  /** Names the model and its address in a message. */
  label: string;
}

const openAi = 'https://api.openai.com/v1';
const normaliseUrl = (url: string): string => new URL(url).href.replace(/\/$/, '');

export function endpointOf(config: ModelConfig): Endpoint {
  const fromEnvironment = process.env.OPENAI_BASE_URL?.trim() || openAi;
  const url = config.baseURL ?? fromEnvironment;
  if (!isBaseUrl(url)) {
    throw new YnuoError(
      'invalid_model',
      'OPENAI_BASE_URL must be an http(s) URL with no user or password, such as http://localhost:8080/v1.',
    );
  }
  const baseURL = normaliseUrl(url);
  const usesEnvironment = [fromEnvironment, openAi].filter(isBaseUrl).map(normaliseUrl).includes(baseURL);
  const apiKey = (config.apiKey ?? (usesEnvironment ? process.env.OPENAI_API_KEY : undefined))?.trim() || undefined;
  const { origin, pathname } = new URL(baseURL);
  const label = `The model "${config.name}" at ${origin}${pathname}`;

  if (!apiKey && baseURL === openAi) {
    throw new YnuoError(
      'model_auth',
      `${label} needs an API key. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server.`,
    );
  }
  if (apiKey && /[^ -~]/.test(apiKey)) {
    throw new YnuoError(
      'model_auth',
      `${label} has an API key with a line break or a non-ASCII character. Copy the key again.`,
    );
  }
  return { baseURL, apiKey, usesEnvironment, label };
}
