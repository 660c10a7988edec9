import { z } from 'zod';
import { isDuration } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { isAiSdkModel, specificationVersions } from './ai-sdk/models.js';
import { protocolNames } from './protocols/table.js';

type Kind = 'language' | 'embedding';

const maxFallbacks = 8;
const price = z.number().nonnegative();
const isFunction = (value: unknown): boolean => typeof value === 'function';

const sharedFields = {
  name: z.string().trim().min(1),
  headers: z.record(z.string(), z.string()).optional(),
  window: z.int().positive().optional(),
  prices: z
    .strictObject({ input: price, output: price, cachedInput: price.optional(), cacheWrite: price.optional() })
    .optional(),
  fallback: z.unknown().optional(),
  toolCalls: z.enum(['native', 'json']).optional(),
  attachments: z.array(z.enum(['image', 'pdf'])).optional(),
  cache: z.boolean().optional(),
  temperature: z.number().nonnegative().optional(),
  maxOutputTokens: z.int().positive().optional(),
  timeout: z.custom((value) => isDuration(value) && value !== 0, 'expected a duration such as "2m"').optional(),
  retries: z.int().nonnegative().optional(),
};

const serverShape = z.strictObject({
  ...sharedFields,
  baseURL: z.string().refine(isBaseUrl, 'expected an http(s) URL with no user or password').optional(),
  apiKey: z.custom((key) => typeof key === 'string' || isFunction(key), 'expected a string or a function').optional(),
  fetch: z.custom(isFunction, 'expected a function').optional(),
  api: z.enum(protocolNames).optional(),
  body: z.record(z.string(), z.json()).optional(),
});

const providerShape = z.strictObject({
  provider: z.unknown(),
  ...sharedFields,
  name: sharedFields.name.optional(),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
});

export function isBaseUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return /^https?:$/.test(protocol) && !username && !password;
}

export function refuse(problem: string): never {
  throw new YnuoError('invalid_model', `The model setting is invalid: ${problem}.`);
}

export function checkSpec(spec: unknown, path: string, kind: Kind, depth = 0): void {
  if (depth > maxFallbacks) refuse(`a model may have at most ${maxFallbacks} fallbacks in a row, and no circle`);
  if (isAiSdkModel(spec)) {
    checkProvider(spec, path, kind);
    return;
  }
  const config = typeof spec === 'string' ? { name: spec } : spec;
  if (!isObject(config)) refuse(`${path}: expected a name, an AI SDK model, or { name, baseURL, apiKey, … }`);
  const hasProvider = 'provider' in config;
  if (hasProvider) checkProvider(config.provider, `${path}.provider`, kind);
  const shape = hasProvider ? providerShape : serverShape;
  const checked = shape.safeParse(config);
  if (!checked.success) {
    const problems = checked.error.issues.map((issue) => `${[path, ...issue.path].join('.')}: ${issue.message}`);
    const keys = hasProvider ? 'The provider itself takes the address, the key and fetch. Keys here' : "A model's keys";
    refuse(`${problems.join('; ')}. ${keys}: ${Object.keys(shape.shape).join(', ')}`);
  }
  if (hasProvider && typeof config.fallback === 'string') {
    refuse(`${path}.fallback: a bare name has no server here. Give an AI SDK model, or { name, baseURL, … }`);
  }
  if (config.fallback !== undefined) checkSpec(config.fallback, `${path}.fallback`, kind, depth + 1);
}

function checkProvider(model: unknown, path: string, kind: Kind): void {
  const example = kind === 'language' ? "anthropic('claude-sonnet-4-6')" : "google.embedding('gemini-embedding-001')";
  if (!isAiSdkModel(model) || !(kind === 'language' ? 'doStream' in model : 'doEmbed' in model)) {
    refuse(`${path}: expected an AI SDK ${kind} model, such as ${example}`);
  }
  if (!specificationVersions.includes(model.specificationVersion)) {
    refuse(
      `${path}: this model has the specification ${model.specificationVersion}, and Ynuo takes ${specificationVersions.join(', ')}. Install the provider's package for AI SDK 5, 6 or 7`,
    );
  }
}
