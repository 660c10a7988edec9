import { LRUCache } from 'lru-cache';
import { digest } from '../digest.js';
import type { ModelConfig } from './config.js';
import { endpointOf } from './endpoint.js';
import { refusalStatuses } from './failure.js';
import { callFieldsKey, type WireRequest } from './protocols/protocol.js';
import { defaultProtocol, type ProtocolName, protocolNames, protocols, stateFields } from './protocols/table.js';
import type { RequestError } from './request-error.js';

/** The features that a server supports, learned from the requests that it refused. */
export interface Dialect {
  api: ProtocolName;
  format: 'json_schema' | 'json_object' | 'prompt';
  /** Digests of single schemas that it refused, though it takes others. */
  refusedSchemas: string[];
  systemRole: boolean;
  capField: WireRequest['capField'];
  /** The lowest cap on output that it refused as too high. Its own limit then serves as the cap. */
  refusedCap?: number;
  stream: boolean;
  streamOptions: boolean;
  refusedFields: string[];
}

// Forgotten after a while, as servers get upgraded.
const learned = new LRUCache<string, Dialect>({ max: 1_000, ttl: 3_600_000 });
const keyOf = (config: ModelConfig): string => digest(endpointOf(config).baseURL, config.name, config.api);

export function dialectOf(config: ModelConfig): Dialect {
  // OpenAI's reasoning models refuse max_tokens, while other servers silently ignore its successor.
  const isOpenAi = /\.openai\.(azure\.)?com$/.test(new URL(endpointOf(config).baseURL).hostname);
  return (
    learned.get(keyOf(config)) ?? {
      api: config.api ?? defaultProtocol,
      format: 'json_schema',
      refusedSchemas: [],
      systemRole: true,
      capField: isOpenAi ? 'max_completion_tokens' : 'max_tokens',
      stream: true,
      streamOptions: true,
      refusedFields: [],
    }
  );
}

export function rememberDialect(config: ModelConfig, dialect: Dialect): void {
  learned.set(keyOf(config), dialect);
}

interface Refusal {
  config: ModelConfig;
  dialect: Dialect;
  sent: WireRequest;
  schemaDigest: string;
  error: RequestError;
}

/** The change of dialect that avoids what the server refused, if the error names a feature that the request used. */
export function downgradeDialect({
  config,
  dialect,
  sent,
  schemaDigest,
  error,
}: Refusal): Partial<Dialect> | undefined {
  const { details, status = 0 } = error;
  if (!refusalStatuses.includes(status)) return undefined;
  // Some servers quote the request, which would name every feature.
  const says = (pattern?: RegExp): boolean => pattern?.test(details.replace(/"input":[{[].*/, '')) ?? false;

  const api = protocolNames.find((name) => says(protocols[name].requiredBy));
  if (api && !config.api && dialect.api === defaultProtocol) return { api };
  if (sent.maxOutputTokens && sent.maxOutputTokens !== config.maxOutputTokens && says(namesCap) && says(isTooHigh)) {
    return { refusedCap: sent.maxOutputTokens };
  }
  if (sent.maxOutputTokens && says(new RegExp(sent.capField)) && says(/support|unknown|unrecognized|extra|instead/i)) {
    return { capField: sent.capField === 'max_tokens' ? 'max_completion_tokens' : 'max_tokens' };
  }
  if (sent.stream && sent.streamOptions && says(/stream_options|include_usage/)) return { streamOptions: false };
  if (sent.stream && status < 500 && says(/\bstream(ing)?\b/i)) return { stream: false };
  if (sent.messages.some(({ role }) => role === 'system') && says(refusesSystem)) return { systemRole: false };

  if (sent.format?.type === 'json_schema' && says(/invalid (json )?schema|grammar|schema conversion|samplers/i)) {
    return { refusedSchemas: [...dialect.refusedSchemas.slice(-100), schemaDigest] };
  }
  if (sent.format && says(/response.format|text\.format|json.(schema|object|mode)|structured.output/i)) {
    return { format: sent.format.type === 'json_schema' ? 'json_object' : 'prompt' };
  }

  const fields = sent.messages.flatMap((message) => ('provider' in message ? Object.keys(message.provider ?? {}) : []));
  const refused = [...new Set(fields)].filter((field) => {
    const state = stateFields.find(({ key }) => key === field);
    return state ? says(state.refusedBy) : field !== callFieldsKey && details.includes(field);
  });
  if (refused.length === 0 || says(/missing|must be passed/i)) return undefined;
  return { refusedFields: [...dialect.refusedFields, ...refused] };
}

const namesCap = /max.?(completion|output|new)?.?tokens/i;
const isTooHigh = /too (large|high|big)|at most|maximum|range|less than|exceed|<=|\d > \d/i;

const refusesSystem =
  /(not support|unsupported).{0,40}\bsystem\b|\b(system|developer)\b.{0,40}(not (supported|enabled|allowed)|unsupported)|roles must alternate/i;
