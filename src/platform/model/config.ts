import { z } from 'zod';
import { isDuration } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { Duration } from '../../core/plans/plan.js';
import { callUserSync } from '../user-code.js';
import { protocolNames } from './protocols/table.js';

export interface ModelConfig {
  name: string;
  /** Default: `OPENAI_BASE_URL`, else OpenAI. */
  baseURL?: string;
  /** A function gives a token for each request. Default: `OPENAI_API_KEY`, which goes only to `OPENAI_BASE_URL` and to OpenAI. */
  apiKey?: string | (() => string | Promise<string>);
  /** Sends the requests. Default: one that obeys `HTTPS_PROXY` and `NO_PROXY`. */
  fetch?(url: string, init: RequestInit): Promise<Response>;
  headers?: Record<string, string>;
  /** Default: Chat Completions, unless the server says that the model needs the Responses API. */
  api?: 'chat' | 'responses';
  /** The context window in tokens. Default: 128,000. */
  window?: number;
  /** Per million tokens. Input that is read from a cache or written to it costs `input`, unless it has its own price. */
  prices?: { input: number; output: number; cachedInput?: number; cacheWrite?: number };
  /** Takes over when this model fails. A bare name is a model of the same server. */
  fallback?: ModelSpec;
  /** With 'json', tools are described in the prompt and called in JSON text. Default: 'native'. */
  toolCalls?: 'native' | 'json';
  /** The kinds of file that the model is shown. It knows of others by name. Default: both. */
  attachments?: ('image' | 'pdf')[];
  /** Whether the stable start of a prompt is marked for caching. Default: for the models that need it, such as Claude. */
  cache?: boolean;
  temperature?: number;
  maxOutputTokens?: number;
  /** For one request, up to its reply's last byte. Default: 10 minutes. */
  timeout?: Duration;
  /** How often a request that didn't get through is tried again. Default: by the kind of failure. */
  retries?: number;
  /** Further fields for every request's body, such as `reasoning_effort`. */
  body?: JsonObject;
  /** An AI SDK model, which takes the place of `baseURL`, `apiKey`, `fetch`, `api` and `body`. */
  provider?: AiSdkLanguageModel | AiSdkEmbeddingModel;
  /** With `provider`: the AI SDK's options by provider, such as `{ anthropic: { effort: 'low' } }`. */
  providerOptions?: Record<string, Record<string, unknown>>;
}

/** An AI SDK model with settings. */
export interface ProviderConfig<Model = AiSdkLanguageModel>
  extends Omit<ModelConfig, 'name' | 'provider' | 'baseURL' | 'apiKey' | 'fetch' | 'api' | 'body'> {
  provider: Model;
  /** What logs and metrics call the model. Default: its `modelId`. */
  name?: string;
}

export type ModelSpec = string | ModelConfig | ProviderConfig | AiSdkLanguageModel;
export type EmbeddingModelSpec = string | ModelConfig | ProviderConfig<AiSdkEmbeddingModel> | AiSdkEmbeddingModel;
export type Role = 'planner' | 'executor' | 'reflector' | 'observer';
type ModelChoice = ModelSpec | Partial<Record<Role | 'default', ModelSpec>>;
export type ModelOption<Context = JsonObject> = ModelChoice | ((context: Context) => ModelChoice);

const defaultModel = 'gpt-5.4-mini';
const defaultWindow = 128_000;
const roleKeys = ['default', 'executor', 'planner', 'reflector', 'observer'] as const;

/** Throws for a bad `model` option. A function's result is checked each time that it is called. */
export function checkModelOption(option: unknown): void {
  if (typeof option === 'function' && 'languageModel' in option) {
    refuse("model: this is a provider. Call it with a model's name, as in anthropic('claude-sonnet-4-6')");
  }
  if (option === undefined || typeof option === 'function') return;
  if (!isByRole(option)) {
    checkSpec(option, 'model', 'language');
    return;
  }
  for (const [role, spec] of Object.entries(option)) {
    if (!roleKeys.some((key) => key === role)) refuse(`model.${role}: no such role. Roles: ${roleKeys.join(', ')}`);
    if (spec !== undefined) checkSpec(spec, `model.${role}`, 'language');
  }
}

function checkChoice(choice: unknown): void {
  if (typeof choice === 'function') refuse('expected a model, not another function');
  checkModelOption(choice);
}

export function checkEmbeddingModel(spec: unknown): void {
  if (spec !== undefined) checkSpec(spec, 'embeddingModel', 'embedding');
}

function isByRole(choice: unknown): choice is Exclude<ModelChoice, ModelSpec> {
  return isObject(choice) && !('name' in choice) && roleKeys.some((role) => role in choice);
}

function asConfig(spec: ModelSpec | EmbeddingModelSpec): ModelConfig {
  if (typeof spec === 'string') return { name: spec };
  if (isAiSdkModel(spec)) return { name: spec.modelId, provider: spec };
  return spec.provider ? { ...spec, name: spec.name ?? spec.provider.modelId } : (spec as ModelConfig);
}

/** The model that plays a role, or nothing where neither the agent nor the environment gives one. */
export function resolveModel(
  option: ModelOption | undefined,
  role: Role,
  context: JsonObject,
): ModelConfig | undefined {
  const choice =
    typeof option === 'function'
      ? callUserSync(`the "model" function, asked for the ${role},`, () => option(context), {
          code: 'invalid_model',
          check: checkChoice,
        })
      : option;
  checkModelOption(choice);
  const spec = isByRole(choice) ? (choice[role] ?? choice.default ?? choice.executor) : choice;
  if (spec !== undefined) return asConfig(spec);
  const { YNUO_MODEL, OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  if (YNUO_MODEL) return { name: YNUO_MODEL };
  return OPENAI_API_KEY || OPENAI_BASE_URL ? { name: defaultModel } : undefined;
}

export function resolveEmbeddingModel(spec?: EmbeddingModelSpec): ModelConfig | undefined {
  const chosen = spec ?? (process.env.YNUO_EMBEDDING_MODEL || undefined);
  if (chosen === undefined) return undefined;
  checkEmbeddingModel(chosen);
  return asConfig(chosen);
}

/** A model and those that take over from it, in order. */
export function withFallbacks(config: ModelConfig): ModelConfig[] {
  const { fallback, baseURL, apiKey, fetch, headers } = config;
  if (fallback === undefined) return [config];
  const next = typeof fallback === 'string' ? { name: fallback, baseURL, apiKey, fetch, headers } : asConfig(fallback);
  return [config, ...withFallbacks(next)];
}

export function windowOf(config: ModelConfig): number {
  return config.window ?? defaultWindow;
}

// The AI SDK's models by their shape, so that neither Ynuo's code nor its types need the SDK's packages.

const specificationVersions = ['v2', 'v3', 'v4'] as const;

interface AiSdkModel {
  readonly specificationVersion: (typeof specificationVersions)[number];
  readonly provider: string;
  readonly modelId: string;
}

/** A language model of the AI SDK, such as `anthropic('claude-sonnet-4-6')`. */
export interface AiSdkLanguageModel extends AiSdkModel {
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

/** An embedding model of the AI SDK, such as `google.embedding('gemini-embedding-001')`. */
export interface AiSdkEmbeddingModel extends AiSdkModel {
  readonly maxEmbeddingsPerCall?: number | PromiseLike<number | undefined>;
  doEmbed(options: never): PromiseLike<unknown>;
}

/** Of any kind and version, so that the check of a config can say what is wrong with it. */
function isAiSdkModel(value: unknown): value is AiSdkLanguageModel | AiSdkEmbeddingModel {
  return isObject(value) && 'specificationVersion' in value && 'modelId' in value;
}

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

function checkSpec(spec: unknown, path: string, kind: Kind, depth = 0): void {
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
