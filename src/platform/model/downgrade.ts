import type { ModelConfig } from './config.js';
import type { Dialect } from './dialect.js';
import { refusalStatuses } from './failure.js';
import { callFieldsKey, isStateKey, type WireRequest } from './protocols/protocol.js';
import { defaultProtocol, protocolNames, protocols } from './protocols/table.js';
import type { RequestError } from './request-error.js';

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
