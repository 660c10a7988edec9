import { LRUCache } from 'lru-cache';
import { needsCacheMarks } from './cache-marks.js';
import type { ModelConfig } from './config.js';
import { familyOf, hostOf } from './family.js';
import { objectIn, type WireRequest } from './protocols/protocol.js';
import { defaultProtocol, type ProtocolName } from './protocols/table.js';
import { serverKeyOf } from './server-key.js';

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
