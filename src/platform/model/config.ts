import { z } from 'zod';
import { isDuration } from '../../core/durations.js';
import { YnuoError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../../core/json.js';
import type { Duration } from '../../core/plan.js';
import { callUserSync } from '../user-code.js';
import { protocolNames } from './protocols/table.js';

export interface ModelConfig {
  name: string;
  /** Default: `OPENAI_BASE_URL`, else OpenAI. */
  baseURL?: string;
  /** Default: `OPENAI_API_KEY`, which goes only to `OPENAI_BASE_URL` and to OpenAI. */
  apiKey?: string;
  headers?: Record<string, string>;
  /** Default: Chat Completions, unless the server says that the model needs the Responses API. */
  api?: 'chat' | 'responses';
  /** The context window in tokens. Default: 128,000. */
  window?: number;
  /** Per million tokens. */
  prices?: { input: number; output: number };
  /** Takes over when this model fails. A bare name is a model of the same server. */
  fallback?: ModelSpec;
  /** With 'json', tools are described in the prompt and called in JSON text. Default: 'native'. */
  toolCalls?: 'native' | 'json';
  /** The kinds of file that the model is shown. It knows of others by name. Default: both. */
  attachments?: ('image' | 'pdf')[];
  temperature?: number;
  maxOutputTokens?: number;
  /** For one request, up to its reply's last byte. Default: 10 minutes. */
  timeout?: Duration;
  /** How often a request that didn't get through is tried again. Default: by the kind of failure. */
  retries?: number;
  /** Further fields for every request's body, such as `reasoning_effort`. */
  body?: JsonObject;
}

export type ModelSpec = string | ModelConfig;
export type Role = 'planner' | 'executor' | 'reflector' | 'observer';
type ModelChoice = ModelSpec | Partial<Record<Role | 'default', ModelSpec>>;
export type ModelOption = ModelChoice | ((context: JsonObject) => ModelChoice);

const defaultModel = 'gpt-5.4-mini';
const defaultWindow = 128_000;
const maxFallbacks = 8;
const roleKeys = ['default', 'executor', 'planner', 'reflector', 'observer'] as const;

const configShape = z.strictObject({
  name: z.string().trim().min(1),
  baseURL: z.string().refine(isBaseUrl, 'expected an http(s) URL with no user or password').optional(),
  apiKey: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  api: z.enum(protocolNames).optional(),
  window: z.int().positive().optional(),
  prices: z.strictObject({ input: z.number().nonnegative(), output: z.number().nonnegative() }).optional(),
  fallback: z.unknown().optional(),
  toolCalls: z.enum(['native', 'json']).optional(),
  attachments: z.array(z.enum(['image', 'pdf'])).optional(),
  temperature: z.number().nonnegative().optional(),
  maxOutputTokens: z.int().positive().optional(),
  timeout: z.custom((value) => isDuration(value) && value !== 0, 'expected a duration such as "2m"').optional(),
  retries: z.int().nonnegative().optional(),
  body: z.record(z.string(), z.json()).optional(),
});

export function isBaseUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password } = new URL(text);
  return /^https?:$/.test(protocol) && !username && !password;
}

/** Throws for a bad `model` option. A function's result is checked each time that it is called. */
export function checkModelOption(option: unknown): void {
  if (option === undefined || typeof option === 'function') return;
  if (!isByRole(option)) {
    checkSpec(option, 'model');
    return;
  }
  for (const [role, spec] of Object.entries(option)) {
    if (!roleKeys.some((key) => key === role)) refuse(`model.${role}: no such role. Roles: ${roleKeys.join(', ')}`);
    if (spec !== undefined) checkSpec(spec, `model.${role}`);
  }
}

function checkChoice(choice: unknown): void {
  if (typeof choice === 'function') refuse('expected a model, not another function');
  checkModelOption(choice);
}

function checkSpec(spec: unknown, path: string, depth = 0): void {
  if (depth > maxFallbacks) refuse(`a model may have at most ${maxFallbacks} fallbacks in a row, and no circle`);
  if (typeof spec !== 'string' && !isObject(spec)) refuse(`${path}: expected a name or { name, baseURL, apiKey, … }`);
  const checked = configShape.safeParse(typeof spec === 'string' ? { name: spec } : spec);
  if (!checked.success) {
    const problems = checked.error.issues.map((issue) => `${[path, ...issue.path].join('.')}: ${issue.message}`);
    refuse(`${problems.join('; ')}. A model's keys: ${Object.keys(configShape.shape).join(', ')}`);
  }
  if (checked.data.fallback !== undefined) checkSpec(checked.data.fallback, `${path}.fallback`, depth + 1);
}

function refuse(problem: string): never {
  throw new YnuoError('invalid_model', `The model setting is invalid: ${problem}.`);
}

function isByRole(choice: unknown): choice is Exclude<ModelChoice, ModelSpec> {
  return isObject(choice) && !('name' in choice) && roleKeys.some((role) => role in choice);
}

const asConfig = (spec: ModelSpec): ModelConfig => (typeof spec === 'string' ? { name: spec } : spec);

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

export function resolveEmbeddingModel(spec?: ModelSpec): ModelConfig | undefined {
  const chosen = spec ?? (process.env.YNUO_EMBEDDING_MODEL || undefined);
  if (chosen === undefined) return undefined;
  checkSpec(chosen, 'embeddingModel');
  return asConfig(chosen);
}

/** A model and those that take over from it, in order. */
export function withFallbacks(config: ModelConfig): ModelConfig[] {
  const { fallback, baseURL, apiKey, headers } = config;
  if (fallback === undefined) return [config];
  const next = typeof fallback === 'string' ? { name: fallback, baseURL, apiKey, headers } : fallback;
  return [config, ...withFallbacks(next)];
}

export function windowOf(config: ModelConfig): number {
  return config.window ?? defaultWindow;
}
