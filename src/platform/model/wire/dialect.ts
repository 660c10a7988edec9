import { LRUCache } from 'lru-cache';
import type { ModelConfig } from '../config.js';
import { familyOf, hostOf, serverKeyOf } from '../endpoint.js';
import { type RequestError, refusalStatuses } from '../failure.js';
import type { Message } from '../messages.js';
import { callFieldsKey, isStateKey, objectIn, type WireRequest } from '../protocols/protocol.js';
import { defaultProtocol, type ProtocolName, protocolNames, protocols } from '../protocols/table.js';

/** The features that a server supports: what its makers document, and what was learned from its refusals. */
export interface Dialect {
  api: ProtocolName;
  format: 'json_schema' | 'json_object' | 'prompt';
  /** Digests of single schemas that it refused, though it takes others. */
  refusedSchemas: string[];
  systemRole: boolean;
  capField: WireRequest['capField'];
  /** The lowest cap on output that it refused as too high. Its own limit then serves as the cap. */
  refusedCap?: number;
  /** Set where it only streams, or never does. */
  stream?: boolean;
  streamOptions: boolean;
  encryptedReasoning: boolean;
  cacheMarks: boolean;
  refusedFields: string[];
  /** It wants a signature on the calls of every earlier turn, as Gemini 3 does. */
  needsSignatures: boolean;
  /** It wants `reasoning_content` in every earlier turn, as a thinking DeepSeek does. */
  needsReasoning: boolean;
  /** It takes earlier calls that no reasoning of its own precedes. Claude with a thinking budget may not. */
  callsWithoutThinking: boolean;
  /** It takes the signed reasoning of this conversation. Claude refuses that once the turns before it are compressed. */
  state: boolean;
}

// Forgotten after a while, as servers get upgraded.
const learned = new LRUCache<string, Dialect>({ max: 1_000, ttl: 3_600_000 });

export function dialectOf(config: ModelConfig): Dialect {
  return learned.get(serverKeyOf(config)) ?? documentedDialect(config);
}

export function rememberDialect(config: ModelConfig, dialect: Dialect): void {
  // Refused reasoning says nothing of other conversations.
  learned.set(serverKeyOf(config), { ...dialect, state: true });
}

function documentedDialect(config: ModelConfig): Dialect {
  const { name, provider, providerOptions, body } = config;
  const host = hostOf(config);
  const family = provider ? undefined : familyOf(config);
  const thinking = Object.values(providerOptions ?? {}).map((own) => objectIn(own.thinking ?? own.reasoningConfig));
  const onlyStreams = /^(qwq|qvq)-/.test(name) || body?.enable_thinking === true;
  return {
    api: config.api ?? defaultProtocol,
    format: host === 'api.deepseek.com' ? 'json_object' : 'json_schema',
    refusedSchemas: [],
    systemRole: true,
    // OpenAI's reasoning models refuse max_tokens, while other servers silently ignore its successor.
    capField: /\.(openai|(openai|cognitiveservices|services\.ai)\.azure)\.com$/.test(host)
      ? 'max_completion_tokens'
      : 'max_tokens',
    stream: (host.endsWith('.aliyuncs.com') && onlyStreams) || undefined,
    streamOptions: host !== 'api.mistral.ai',
    encryptedReasoning: !/^gpt-[34]/.test(name),
    cacheMarks: needsCacheMarks(config),
    refusedFields: [],
    needsSignatures: family === 'gemini' && !/gemini-[12]\b/.test(name),
    needsReasoning: family === 'deepseek',
    callsWithoutThinking: !thinking.some(({ type }) => type === 'enabled'),
    state: true,
  };
}

/** Bedrock refuses a mark for any other model. */
const cachedOnBedrock = /claude-(?!instant|v2|3-(haiku|sonnet|opus|5-sonnet))|amazon\.nova/;

/** OpenAI's own mark, which its models before GPT-5.6 refuse. */
export function takesBreakpoint({ provider, name }: ModelConfig): boolean {
  return /(^|[/:])gpt-(5\.([6-9]|\d\d)|[6-9])/.test(provider?.modelId ?? name);
}

/** Whether the model reuses a shared start only where it is marked. Gemini and most others find it by themselves. */
function needsCacheMarks(config: ModelConfig): boolean {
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

interface Refusal {
  config: ModelConfig;
  dialect: Dialect;
  sent: WireRequest;
  schemaDigest: string;
  error: RequestError;
  /** Nothing in the error says what was wrong. */
  isUnexplained: boolean;
}

type Change = Partial<Dialect> | undefined;
type Says = (pattern?: RegExp) => boolean;

const namesCap = /max.?(completion|output|new)?.?tokens/i;
const isTooHigh = /too (large|high|big)|at most|maximum|range|less than|exceed|<=|\d > \d/i;
const refusesSystem =
  /(not support|unsupported).{0,40}\bsystem\b|\b(system|developer)\b.{0,40}(not (supported|enabled|allowed)|unsupported)|roles must alternate/i;
const refusesSchema =
  /invalid (json )?schema|grammar|schema conversion|samplers|format\.schema|response_?schema|too many states|schema is too complex/i;
const isMissing = /missing|must be passed/i;

/** The change of dialect that avoids what the server refused, if there is one. */
export function downgradeDialect(refusal: Refusal): Change {
  const { details, status = 0 } = refusal.error;
  if (!refusalStatuses.includes(status)) return undefined;
  // Some servers quote the request, which would name every feature.
  const says: Says = (pattern) => pattern?.test(details.replace(/"input":[{[].*/, '')) ?? false;
  const { sent, isUnexplained } = refusal;
  return (
    changeOfRequest(refusal, says) ??
    changeOfFormat(refusal, says) ??
    changeOfEarlierTurns(refusal, says) ??
    // Gateways hide the cause, and the format is the part of a request that servers differ on most.
    (isUnexplained && sent.format ? looserFormat(refusal) : undefined)
  );
}

function changeOfRequest({ config, dialect, sent, error }: Refusal, says: Says): Change {
  const api = protocolNames.find((name) => says(protocols[name].requiredBy));
  if (api && !config.api && !config.provider && dialect.api === defaultProtocol) return { api };
  if (sent.maxOutputTokens && sent.maxOutputTokens !== config.maxOutputTokens && says(namesCap) && says(isTooHigh)) {
    return { refusedCap: sent.maxOutputTokens };
  }
  const refusesCapField = says(new RegExp(sent.capField)) && says(/support|unknown|unrecognized|extra|instead/i);
  if (sent.maxOutputTokens && !config.provider && refusesCapField) {
    return { capField: sent.capField === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens' };
  }
  if (sent.stream && sent.streamOptions && says(/stream_options|include_usage/)) return { streamOptions: false };
  if (Number(error.status) < 500 && says(/\bstream(ing)?\b/i)) return { stream: !sent.stream };
  if (sent.cacheMarks.length > 0 && says(/cache.?(control|(break)?point)|caching/i)) return { cacheMarks: false };
  if (sent.encryptedReasoning && says(/encrypted content is not supported/i)) return { encryptedReasoning: false };
  if (sent.messages.some(({ role }) => role === 'system') && says(refusesSystem)) return { systemRole: false };
  return undefined;
}

function changeOfFormat(refusal: Refusal, says: Says): Change {
  const { format } = refusal.sent;
  if (format?.type === 'json_schema' && says(refusesSchema)) return looserFormat(refusal);
  if (format && says(/response.format|text\.format|json.(schema|object|mode)|structured.output/i)) {
    return { format: format.type === 'json_schema' ? 'json_object' : 'prompt' };
  }
  return undefined;
}

function looserFormat({ sent, dialect, schemaDigest }: Refusal): Change {
  if (sent.format?.type !== 'json_schema') return { format: 'prompt' };
  return { refusedSchemas: [...dialect.refusedSchemas.slice(-100), schemaDigest] };
}

function changeOfEarlierTurns({ dialect, sent, error }: Refusal, says: Says): Change {
  if (says(isMissing) && says(/thought.?signature/i)) return { needsSignatures: true };
  if (says(isMissing) && says(/reasoning_content/)) return { needsReasoning: true };
  if (says(/expected .?thinking.? or|must start with a thinking block/i)) return { callsWithoutThinking: false };
  if (says(isMissing)) return undefined;

  const fields = new Set(sent.messages.flatMap((one) => ('provider' in one ? Object.keys(one.provider ?? {}) : [])));
  if ([...fields].some(isStateKey) && says(/encrypted|reasoning|signature|thinking.{0,40}block/i))
    return { state: false };
  const refused = [...fields].filter((field) =>
    error.details.includes(field === callFieldsKey ? 'extra_content' : field),
  );
  return refused.length > 0 ? { refusedFields: [...dialect.refusedFields, ...refused] } : undefined;
}
