import { messageOf, YnuoError } from '../../core/errors.js';
import { asText, clip, isObject } from '../../core/json.js';

/** These quote the model's output or the user's input, which must not be taken for the server's words. */
const quotingKeys = ['failed_generation', 'flagged_input'];

/** A failed request, as the server or the network reported it. `explainFailure` turns it into a user's error. */
export class RequestError extends Error {
  constructor(
    /** 'rejected' is a refusal by the provider's package, with the status that a server would have given. */
    readonly kind: 'refusal' | 'rejected' | 'unreachable' | 'timeout' | 'broken' | 'not_a_model',
    /** The server's error body, or a description. */
    readonly body: unknown,
    readonly status?: number,
    readonly headers?: Headers,
  ) {
    super(withoutBase64(messageIn(body)));
  }

  /** The whole error body as text. */
  get details(): string {
    const text = JSON.stringify(this.body, (key, value) => (quotingKeys.includes(key) ? undefined : value));
    return withoutBase64(text ?? '').slice(0, 4_000);
  }
}

/** Some servers quote the request, and a file's bytes must not reach a log. */
function withoutBase64(text: string): string {
  return text.replace(/;base64,[\w+/=\\-]+/g, ';base64,…');
}

function messageIn(body: unknown): string {
  const inner = Array.isArray(body) && body.length === 1 ? body[0] : body;
  if (!isObject(inner)) return asText(inner ?? '');
  const part = isObject(inner.error) ? inner.error : (inner.message ?? inner.error ?? inner.detail ?? inner.msg);
  const message = part === undefined ? asText(inner) : messageIn(part);
  // OpenRouter's own message says little, and the cause is beside it.
  const { raw, reasons } = isObject(inner.metadata) ? inner.metadata : { raw: undefined, reasons: undefined };
  const cause = raw ? messageIn(typeof raw === 'string' ? parseOrKeep(raw) : raw) : [reasons ?? []].flat().join(', ');
  return cause ? `${message}: ${cause}` : message;
}

function parseOrKeep(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function refusalOf(body: string, status: number, headers: Headers): RequestError {
  return new RequestError('refusal', parseOrKeep(body), status, headers);
}

export function networkError(error: unknown, proxy?: URL): RequestError {
  let cause = error;
  while (cause instanceof Error && cause.cause instanceof Error) cause = cause.cause;
  const description = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  const isUnreachable = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|connect timeout|bad port|certificate|SSL|proxy/i;
  const route = proxy ? `, through the proxy ${proxy.host}, which NO_PROXY can bypass` : '';
  return new RequestError(isUnreachable.test(description) ? 'unreachable' : 'broken', description + route);
}

/** An error that came inside a reply with status 200. */
export function errorInReply(error: unknown): RequestError {
  const stated = isObject(error)
    ? Number(error.statusCode ?? error.status_code ?? error.status ?? error.code)
    : Number.NaN;
  return new RequestError('refusal', error, stated >= 400 && stated < 600 ? stated : undefined);
}

/** Where a request goes. */
export interface Endpoint {
  /** Empty for an AI SDK model, which keeps its address and key to itself. */
  baseURL: string;
  apiKey?: string;
  /** Whether the `OPENAI_*` variables are meant for this server. */
  usesEnvironment: boolean;
  /** Names the model and its address in a message. */
  label: string;
}

export class ModelFailure extends YnuoError {
  constructor(
    code: string,
    message: string,
    /** How often the same request is worth sending again. */
    readonly retries = 0,
    /** Milliseconds that the server asked for. */
    readonly retryAfter?: number,
    /** The server refused the request, and its words fit no known cause. */
    readonly isUnexplained = false,
  ) {
    super(code, message);
  }
}

/** The provider has no room for the request now, which says nothing against the request. */
export class Throttled extends ModelFailure {}

export const throttlingRetries = 10;

/** With these a server says that it can't take something in the request. Local ones answer 500 to that. */
export const refusalStatuses = [400, 404, 415, 422, 500, 501];

const emptyBalance =
  /insufficient[_ ](quota|balance|credits|funds)|credit balance|arrearage|billing_(hard_limit|not_active)|spend_limit_reached|reached your specified[\w ]* usage limits|余额不足/i;
/** DashScope words its throttling as an empty quota, and only this link tells them apart. */
const throttled = /#token-limit/;
const overloaded =
  /overloaded|(at|over) capacity|(server|service) is (too )?busy|too many (concurrent )?requests|rate[_ ]limit|throttl/i;
const flagged = /flagged|moderation|content[_ ](filter|policy|management)|data_inspection_failed|guardrail/i;
const aboutAccess = /\b(keys?|tokens?|credentials?)\b|api.?key|auth|permission|access.?denied|have access/i;
const badKey = /(invalid|incorrect)[_ ](x-)?api[_ -]?key|api[_ ]key[_ ](not valid|invalid|expired)/i;
const contextOverflow =
  /context[_ ](length|size|window|limit)|too[_ ]many[_ ](prompt[_ ]|input[_ ])?tokens|(prompt|input|messages)( is| are)? too long|maximum (prompt length|number of tokens)|range of input length|max(imum)?[_ ]model[_ ]len|request too large/i;
const unknownModel =
  /model_not_found|(unknown|invalid|no such)[_ ]model|not a valid model|model not exist|model\b.{0,120}(not found|does not exist|decommissioned)/i;
const noTools =
  /(not support|n't support|unsupported|unrecognized|unknown (field|parameter)|no endpoints found that support).{0,40}\b(tools?|function.call(s|ing)?)\b|\b(tools?|function.call(s|ing)?)\b.{0,40}(not (supported|enabled|permitted|allowed|available)|unsupported|requires --)/i;
const aboutFiles =
  /\b(images?|image_url|input_image|input_file|file_data|files?|pdfs?|vision|multi-?modal|mmproj)\b|content\b.{0,40}must be a string|content (part|type)/i;
const badGeneration =
  /tool_use_failed|json_validate_failed|output_parse_failed|malformed_function_call|(error parsing|failed to parse) (tool call|input at pos)/i;

const serverRemedies = {
  unreachable: 'Start the server, or correct baseURL or OPENAI_BASE_URL.',
  notAModel: 'Check the base URL, which usually ends in /v1.',
  notFound: "Check the model's name (YNUO_MODEL) and the base URL, which usually ends in /v1.",
};
const providerRemedies: typeof serverRemedies = {
  unreachable: "Check the network and the provider's baseURL.",
  notAModel: "Check the provider's baseURL.",
  notFound: "Check the model's name and the provider's baseURL.",
};

/** Says what a failure means, what to do about it, and whether the same request can succeed later. */
export function explainFailure(
  error: RequestError,
  endpoint: Endpoint,
  hasTools: boolean,
  hasFiles = false,
): ModelFailure {
  const { kind, status, details } = error;
  const said = `${status && kind === 'refusal' ? `HTTP ${status}: ` : ''}${clip(withoutKey(error.message, endpoint), 400)}`;
  const describe = (cause: string, remedy: string): string => `${endpoint.label} ${cause} (${said}). ${remedy}`;
  const fail = (code: string, cause: string, remedy: string, retries = 0): ModelFailure =>
    new ModelFailure(code, describe(cause, remedy), retries, retryAfterOf(error));
  const remedies = endpoint.baseURL ? serverRemedies : providerRemedies;

  if (kind === 'unreachable') return fail('model_unavailable', 'cannot be reached', remedies.unreachable, 3);
  if (kind === 'timeout')
    return fail('model_unavailable', 'timed out', "If it is just slow, raise the model's timeout.", 2);
  if (kind === 'not_a_model') return fail('model_unavailable', 'gave no model reply', remedies.notAModel, 2);
  if (kind === 'refusal' || kind === 'rejected') {
    if (status === 402 || (emptyBalance.test(details) && !throttled.test(details))) {
      const remedy = "Add credit to the provider's account, or use another model.";
      return fail('model_quota', 'has no quota or balance left', remedy);
    }
    if ((status === 400 || status === 403) && flagged.test(error.message)) {
      return fail('model_refused', 'refused the request for its content', 'Reword the task, or use another model.');
    }
    if (status === 401 || (status === 403 && aboutAccess.test(details)) || badKey.test(details)) {
      if (!endpoint.baseURL) return fail('model_auth', 'has no valid credentials', "Check the provider's settings.");
      const cause = endpoint.apiKey ? 'refused the API key' : 'needs an API key';
      const remedy = `Check the model's apiKey${endpoint.usesEnvironment ? ' or OPENAI_API_KEY' : ''}.`;
      return fail('model_auth', cause, remedy);
    }
    if (badGeneration.test(details)) {
      return fail('unusable_reply', 'wrote a reply that its server rejected', 'Try a more capable model.', 3);
    }
    if (status === 413 || (status !== 429 && contextOverflow.test(details))) {
      const remedy = `${hasFiles ? 'Attach fewer or smaller files, or state' : 'State'} the model's true window.`;
      return fail('context_too_long', 'found the request too long for its context', remedy);
    }
    // More tokens than a whole minute allows, so waiting can't help.
    if (status === 429 && /request too large/i.test(details)) {
      const remedy = "State a window below the account's tokens per minute, or have that limit raised.";
      return fail('context_too_long', 'found the request larger than its rate limit', remedy);
    }
    const isLimited = status === 429 || throttled.test(details);
    // An error inside a stream has no status.
    const isOverloaded = (status ?? 500) >= 500 && (status === 529 || overloaded.test(details) || retryAfterOf(error));
    if (isLimited || isOverloaded) {
      const cause = isLimited ? 'is over its rate limit' : 'is overloaded';
      const message = describe(cause, 'Try later, or add a fallback model.');
      return new Throttled('model_unavailable', message, throttlingRetries, retryAfterOf(error));
    }
    // Only the server's own words count, since the rest of the body may quote the request.
    if (
      hasFiles &&
      refusalStatuses.includes(status ?? 0) &&
      aboutFiles.test(error.message.replace(/"input":[{[].*/, ''))
    ) {
      const remedy =
        "Check the file, or use a model that takes images and PDFs. If it is meant for tools, list what the model takes as its attachments: ['image'] or [].";
      return fail('model_refused_attachment', 'refused an attached image or PDF', remedy);
    }
    if (hasTools && noTools.test(details)) {
      return fail('tools_unsupported', 'takes no tool calls', "Set the model's toolCalls to 'json'.");
    }
    if (status === 404 || unknownModel.test(details)) {
      return fail('model_not_found', 'was not found', remedies.notFound);
    }
    if (status !== undefined && status < 500 && ![408, 409, 425].includes(status)) {
      const message = describe('refused the request', "Check the model's settings, or use another model.");
      // A scripted model's own failure is no server's.
      return new ModelFailure('model_refused', message, 0, undefined, !details.includes('script_failed'));
    }
  }
  return fail('model_unavailable', 'failed to answer', 'Try later, or add a fallback model.', 6);
}

/** Servers quote a bad key, whole or with its middle starred out. */
function withoutKey(text: string, { apiKey }: Endpoint): string {
  // A local server's stand-in key, such as "x", would blank out parts of words.
  const blanked = apiKey && apiKey.length >= 6 ? text.replaceAll(apiKey, '[key]') : text;
  return blanked
    .slice(0, 1_000)
    .replace(/\s+/g, ' ')
    .replace(/[\w-]+\*{3,}[\w-]*/g, '[key]')
    .trim();
}

function retryAfterOf({ headers, details }: RequestError): number | undefined {
  const after = headers?.get('retry-after') || undefined;
  const readings = [
    Number(headers?.get('retry-after-ms') || undefined),
    Number(after) * 1_000,
    Date.parse(after ?? '') - Date.now(),
    // Gemini says it in the body.
    Number(/"retryDelay":"([\d.]+)s"/.exec(details)?.[1]) * 1_000,
  ];
  const delay = readings.find(Number.isFinite);
  return delay !== undefined && delay > 0 ? delay : undefined;
}
