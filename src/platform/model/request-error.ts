import { messageOf } from '../../core/errors.js';
import { asText, isObject } from '../../core/json.js';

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
